// ClickHouse's HTTP interface, as far as the reader uses it, in front of the real engine.
// A user is a list of settings, and has no password. Each reply is sent whole.
const engine = require(`@chdb/lib-linux-${process.arch}-gnu`);
const http = require("node:http");

const { host, port, folder, profiles } = JSON.parse(process.argv[2]);
// The engine runs for as long as it has a connection.
engine.CreateConnection(folder);

const quoted = (text) => `'${text.replace(/['\\]/g, "\\$&")}'`;

async function answer(request) {
  const body = Buffer.concat(await request.toArray()).toString();
  const login = Buffer.from(request.headers.authorization.split(" ")[1], "base64").toString();
  const profile = profiles[login.split(":")[0]];
  const connection = engine.CreateConnection(folder);
  const run = (sql) => engine.QueryAsyncConnection(connection, sql, "TSV");
  try {
    const asked = [...new URL(request.url, "http://front").searchParams]
      .filter(([name]) => name !== "database")
      .map(([name, value]) => `${name} = ${quoted(value)}`);
    if (profile) await run(`SET ${profile}`);
    if (asked.length > 0) await run(`SET ${asked.join(", ")}`);
    return (await run(body)).bytes;
  } finally {
    engine.CloseConnection(connection);
  }
}

http.createServer((request, response) => answer(request).then(
  (bytes) => response.end(bytes),
  (error) => response.writeHead(500).end(error.message),
)).listen(port, host, () => console.error("listening"));
