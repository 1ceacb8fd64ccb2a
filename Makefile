# SPDX-License-Identifier: Apache-2.0
# `make V=1` shows the commands. B names the build folder.

VERSION := 0.1.0
PREFIX ?= /usr/local
B ?= build
CFLAGS ?= -O2 -g
PYTEST ?= /usr/bin/python3 -m pytest
# Before `make deps`, there may be no compiler to ask.
ARCH := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null || uname -m)))

Q = $(if $(V),,@)
say = $(if $(V),,@printf '  %-5s %s\n' $(1) $@)

WARNINGS := -Wall -Wextra -Wshadow -Wmissing-prototypes -Wstrict-prototypes \
	-Wformat=2 -Wno-format-nonliteral -Wundef
BASE_FLAGS := -std=gnu11 -I. -D_GNU_SOURCE -DEEG_VERSION='"$(VERSION)"' \
	$(WARNINGS) $(WERROR)

# After CFLAGS, because hooks rely on tail calls and on having no runtime.
LIB_FLAGS := -O2 -fPIC -fvisibility=hidden -fno-plt -fno-lto -U_FORTIFY_SOURCE \
	-fno-stack-protector -fasynchronous-unwind-tables -fno-sanitize=all \
	-ftls-model=initial-exec -fno-strict-aliasing -fno-builtin-memcpy -fno-builtin-memmove
LIB_LINK := -shared -Wl,-z,now,-z,defs,-z,nodelete,-soname,libeegpre.so \
	-Wl,--version-script=hooks/versions-$(ARCH).map,--wrap=memcpy,--wrap=memmove \
	-Wl,--as-needed -ldl -pthread
# Small variables then share a few pages, and so cost a process few faults.
LIB_FLAGS += -fdata-sections
LIB_LINK += -Wl,--sort-section=alignment
ifneq ($(ARCH),x86_64)
# This drops the code behind EEG_ARCH_PATCHES, whose assembly is x86-64's alone.
LIB_FLAGS += -ffunction-sections
LIB_LINK += -Wl,--gc-sections
endif
# Numbers from a corrupt trace may overflow; they must then merely be wrong.
TOOL_FLAGS := -fwrapv
TOOL_LIBS := -ldl -ldw -lelf -lzstd -larchive -liberty -lm -pthread

COMMANDS := $(patsubst tools/%/main.c,%,$(wildcard tools/*/main.c))
LIB_SOURCES := $(wildcard preload/*.c preload/probe/*.c preload/arch/$(ARCH)*.c \
	hooks/*.c hooks/*/*.c hooks/*/*/*.c) \
	format/calls.c format/checksum.c format/quantity.c
SHARED_FOLDERS := base trace import merge graph analysis render common
SHARED_SOURCES := $(filter-out %/main.c,$(wildcard format/*.c \
	$(foreach depth,/ /*/,$(SHARED_FOLDERS:%=tools/%$(depth)*.c))))
objects = $(patsubst %.c,$(B)/obj/%.o,$(1))

.PHONY: all tools deps demo install uninstall dist deb clean
.DELETE_ON_ERROR:
.SECONDARY:
.SECONDEXPANSION:

all: $(B)/libeegpre.so tools
tools: $(COMMANDS:%=$(B)/eeg-%)

# Order-only: in `make -j deps demo`, nothing compiles before its headers exist.
AFTER_DEPS := $(filter deps,$(MAKECMDGOALS))

$(B)/lib/%.o: %.c Makefile | $(AFTER_DEPS)
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(CC) $(BASE_FLAGS) $(CPPFLAGS) $(CFLAGS) $(LIB_FLAGS) -MMD -MP -c $< -o $@

$(B)/lib/preload/probe/quick.o: LIB_FLAGS += -mgeneral-regs-only
ifeq ($(ARCH),x86_64)
# So that its longjmp unwinds a shadow stack too.
$(B)/lib/preload/rules.o: LIB_FLAGS += -fcf-protection=return
endif
# Or its loops would become calls to themselves.
$(B)/lib/preload/string.o: LIB_FLAGS += -ffreestanding

$(B)/obj/%.o: %.c Makefile | $(AFTER_DEPS)
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(CC) $(BASE_FLAGS) $(CPPFLAGS) $(CFLAGS) $(TOOL_FLAGS) -MMD -MP -c $< -o $@

$(B)/libeegpre.so: $(LIB_SOURCES:%.c=$(B)/lib/%.o) hooks/versions-$(ARCH).map
	$(call say,LD)
	$(Q)$(CC) $(LDFLAGS) $(filter %.o,$^) $(LIB_LINK) -o $@

$(B)/libeegtools.a: $(call objects,$(SHARED_SOURCES))
	$(call say,AR)
	$(Q)rm -f $@ && $(AR) qcs $@ $^

$(B)/eeg-top: TOOL_LIBS += -lncursesw -ltinfo -ljansson
$(B)/eeg-export: TOOL_LIBS += -lsqlite3 -lcurl -lz
$(B)/eeg-query: TOOL_LIBS += -lsqlite3 -lcurl
$(B)/eeg-ship: TOOL_LIBS += -lcurl
$(B)/eeg-view: TOOL_LIBS += -lmicrohttpd -lz
# It keeps to the library's settings, and shares its room on disk.
RECORD_SHARES := budget clock dynamic elf_image folder memory settings spelling sweep sys text
$(B)/eeg-record: $(call objects,$(RECORD_SHARES:%=preload/%.c) preload/seccomp.c \
	hooks/runtimes/python/line_table.c $(wildcard tools/record/attach/*.c))
$(B)/obj/tools/view/assets.o: $(wildcard tools/view/web/*)

$(B)/eeg-%: $$(call objects,$$(wildcard tools/$$*/*.c)) $(B)/libeegtools.a
	$(call say,LD)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) $(filter %.o,$^) $(filter %.a,$^) $(TOOL_LIBS) -o $@

deps:
	@sh tools/deps.sh main

demo: all
	@bash tools/demo.sh $(B)

INTO = $(DESTDIR)$(PREFIX)
COMPLETIONS = $(INTO)/share/bash-completion/completions

install: all
	install -D -m 644 -t "$(INTO)/lib" $(B)/libeegpre.so
	install -D -t "$(INTO)/bin" $(COMMANDS:%=$(B)/eeg-%)
	install -D -m 644 -t "$(INTO)/include" hooks/eeg.h
	install -D -m 644 -t "$(INTO)/share/doc/eeg" README.md CHANGELOG.md COPYING
	install -D -m 644 -t "$(INTO)/share/doc/eeg/docs" docs/*
	for page in man/*; do install -D -m 644 -t \
		"$(INTO)/share/man/man$${page##*.}" $$page || exit; done
	install -D -m 644 tools/packaging/completion.bash "$(COMPLETIONS)/eeg-report"
	for name in $(filter-out report,$(COMMANDS)); do \
		ln -sf eeg-report "$(COMPLETIONS)/eeg-$$name" || exit; done
	$(REFRESH_LOADER)

# Only root can, and a prefix of one's own is not in the loader's cache.
REFRESH_LOADER = $(if $(DESTDIR),,[ "$$(id -u)" != 0 ] || /sbin/ldconfig)

uninstall:
	rm -f "$(INTO)/lib/libeegpre.so" "$(INTO)/include/eeg.h" \
		$(COMMANDS:%="$(INTO)/bin/eeg-%") $(COMMANDS:%="$(COMPLETIONS)/eeg-%")
	rm -rf "$(INTO)/share/doc/eeg"
	for page in $(notdir $(wildcard man/*)); do \
		rm -f "$(INTO)/share/man/man$${page##*.}/$$page"; done
	$(REFRESH_LOADER)

dist:
	@mkdir -p $(B)
	$(Q)tar --sort=name --owner=0 --group=0 --numeric-owner --exclude=__pycache__ \
		--transform='s,^,eeg-$(VERSION)/,S' -czf $(B)/eeg-$(VERSION).tar.gz \
		Makefile README.md CHANGELOG.md COPYING .ci .clang-format .clang-tidy .gitignore \
		docs format hooks man preload tests tools
	@echo $(B)/eeg-$(VERSION).tar.gz

deb: all
	$(Q)rm -rf $(B)/deb $(B)/eeg_*.deb
	$(Q)$(MAKE) -s --no-print-directory install DESTDIR=$(B)/deb/debian/eeg PREFIX=/usr
	$(Q)sh tools/packaging/deb.sh $(B)/deb $(VERSION)
	@echo $(B)/eeg_*.deb

clean:
	rm -rf $(B)

-include tests/rules.mk
-include $(shell find $(B)/lib $(B)/obj -name '*.d' 2>/dev/null)
