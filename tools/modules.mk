# Optional drivers. core/modules/NAME/ becomes $(BUILD)/kdts/drivers/NAME.so, if its library is there.
# Its module.mk sets:
#   NAME_PACKAGES    what to install, for the message of a build without it
#   NAME_PKG_CONFIG  its libraries by pkg-config name; or, for those that pkg-config does not know,
#   NAME_FOUND       empty if they are missing, such as $(wildcard /usr/include/sql.h)
#   NAME_CFLAGS, NAME_LIBS    further flags
MODULES := $(patsubst core/modules/%/module.mk,%,$(wildcard core/modules/*/module.mk))
include $(MODULES:%=core/modules/%/module.mk)

module_flags = $(if $($1_PKG_CONFIG),$(shell pkg-config $2 $($1_PKG_CONFIG)))
module_includes = -Icore/modules $(patsubst -I%,-isystem %,$(call module_flags,$1,--cflags)) $($1_CFLAGS)
module_sources = $(call find,core/modules/$1,*.c) $(call find,core/modules/$1,*.cpp)
module_found = $(if $(filter undefined,$(origin $1_FOUND)), \
  $(shell pkg-config --exists $($1_PKG_CONFIG) 2>/dev/null && echo yes),$($1_FOUND))

FOUND_MODULES := $(foreach name,$(MODULES),$(if $(strip $(call module_found,$(name))),$(name)))
MODULE_SOURCES := $(foreach name,$(FOUND_MODULES),$(call module_sources,$(name)))

# The core's symbols are left open, for the program that loads the module to fill.
define module_rules
$(BUILD)/core/modules/$1/%.o tidy/core/modules/$1/%: MODULE_INCLUDES = $$(call module_includes,$1)
$(patsubst %,$(BUILD)/%.o,$(call module_sources,$1)): core/modules/$1/module.mk
$(BUILD)/kdts/drivers/$1.so: $(patsubst %,$(BUILD)/%.o,$(call module_sources,$1))
	@echo "link    $$@"
	@mkdir -p $$(@D)
	@$$(CXX) -shared -o $$@ $$^ $$(LDFLAGS) $$(call module_flags,$1,--libs) $$($1_LIBS)
all: $(BUILD)/kdts/drivers/$1.so
endef
$(foreach name,$(FOUND_MODULES),$(eval $(call module_rules,$(name))))

MODULE_LIST := $(foreach name,$(MODULES),{"$(name)", "$($(name)_PACKAGES)"},)
$(BUILD)/module_list.o: core/bind/modules.h $(BUILD)/MODULE_LIST.value
	@echo 'const kdts_module kdts_modules[] = {$(MODULE_LIST) {0}};' | \
	  $(CC) -std=c11 $(COMPILE) -include $< -x c -c -o $@ -

-include $(MODULE_SOURCES:%=$(BUILD)/%.d)
