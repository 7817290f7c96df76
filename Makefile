BUILD ?= build
PACKAGES := lua5.4 libmariadb libpq sqlite3 yajl libxxhash
CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Werror
CPPFLAGS += -D_GNU_SOURCE -Iinclude -Icore $(shell pkg-config --cflags $(PACKAGES))
LDLIBS += $(shell pkg-config --libs $(filter-out lua5.4,$(PACKAGES))) -lstdc++ -lm

SOURCES := $(wildcard core/*/*.c core/*/*/*.c core/*/*.cpp)
OBJECTS := $(SOURCES:%=$(BUILD)/%.o)

all: $(BUILD)/kdts/core.so

$(BUILD)/kdts/core.so: $(OBJECTS)
	@mkdir -p $(@D)
	$(CC) -shared $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(BUILD)/%.c.o: %.c
	@mkdir -p $(@D)
	$(CC) -std=c11 -fPIC -MMD $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

$(BUILD)/%.cpp.o: %.cpp
	@mkdir -p $(@D)
	$(CXX) -std=c++17 -fPIC -MMD $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

-include $(OBJECTS:.o=.d)
