/* The Lua files built into the executable. tools/bundle.lua writes their definitions. */
#ifndef KDTSLUA_BUNDLE_H
#define KDTSLUA_BUNDLE_H

#include <lua.h>
#include <stddef.h>

typedef struct {
  const char *name;
  const char *bytes;
  size_t size;
} kdts_bundled_file;

/* Both lists end with a null name. Modules are bytecode, and recipes are source text. */
extern const kdts_bundled_file kdts_bundled_modules[];
extern const kdts_bundled_file kdts_bundled_recipes[];

/* Lets `require` find every bundled module, kdts.core and kdts.bundle. Loads none of them. */
void kdts_bundle_preload(lua_State *L);

#endif
