/* Drivers by name: those in the core, and the optional ones of core/modules/. */
#ifndef KDTSLUA_MODULES_H
#define KDTSLUA_MODULES_H

#include "kdtslua/driver.h"

typedef struct {
  const char *name;
  const char *packages; /* that it needs */
} kdts_module;

/* Made by the build, of every module whether it was built or not. Ends with a NULL name. */
extern const kdts_module kdts_modules[];

/* A module is loaded on first use, and stays. */
const kdts_driver *kdts_find_driver(const char *name, kdts_error *error);

#endif
