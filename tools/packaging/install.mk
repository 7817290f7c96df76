# Installing, and the Debian package. docs/install.md lists the files.
.PHONY: install uninstall deb

PREFIX ?= /usr/local
VERSION = $(shell sed -n 's/.*define KDTS_VERSION "\(.*\)"/\1/p' core/bind/bind.c)

# A module that is linked against libraries inside the checkout would break without it.
CHECKOUT_MODULES = $(if $(filter $(CURDIR)/%,$(abspath $(ARROW_PREFIX))),$(ARROW_MODULES))
INSTALLED_MODULES = $(filter-out $(CHECKOUT_MODULES),$(FOUND_MODULES))

install uninstall deb: export BUILD := $(BUILD)
install uninstall deb: export PREFIX := $(PREFIX)
install uninstall deb: export VERSION := $(VERSION)

install: all
	@tools/packaging/install $(INSTALLED_MODULES)
	@$(foreach name,$(filter $(CHECKOUT_MODULES),$(FOUND_MODULES)), \
	  echo "Left out: the $(name) module, whose library is in the checkout. See docs/install.md.";)

uninstall:
	@tools/packaging/install --remove

deb:
	@tools/install-packages build deb
	@$(MAKE) all
	@tools/packaging/deb $(filter-out $(ARROW_MODULES),$(MODULES))
