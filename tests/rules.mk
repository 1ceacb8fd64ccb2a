# SPDX-License-Identifier: Apache-2.0
# Tests, linters and benchmarks; included by the top-level Makefile.

.PHONY: test-programs unit check gpu-kit check-gpu check-all check-sanitized fuzz lint bench accuracy aarch64

PROGRAM_SOURCES := $(wildcard tests/programs/*.c tests/programs/*.cpp \
	tests/bench/*.c tests/hazards/*.c tests/hazards/*.cpp)
PROGRAMS := $(addprefix $(B)/,$(basename $(PROGRAM_SOURCES)))
FUZZERS := $(patsubst tests/fuzz/%.c,%,$(wildcard tests/fuzz/*.c))
FUZZ_SECONDS ?= 20
PARSERS := $(addprefix hooks/protocols/,dialogue.c hpack.c http.c http2.c postgresql.c redis.c route.c)
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all
TEST_JOBS ?= 2
# A file stays with one worker, since its tests may share what they build.
RUN_PYTEST = EEG_BUILD=$(B) $(PYTEST) -c tests/pytest.ini -n $(TEST_JOBS) --dist loadfile \
	$(PYTEST_FLAGS)

$(PROGRAMS): $(B)/%: $$(wildcard $$*.c $$*.cpp) tests/programs/helpers.h hooks/eeg.h | $(AFTER_DEPS)
	$(call say,CC)
	$(Q)WERROR=$(WERROR) CROSS=$(CROSS) bash tests/build_program.sh $< $@

$(B)/tests/unit-tests: $(call objects,$(wildcard tests/unit/*.c) \
		preload/seccomp.c preload/probe/plain_name.c $(PARSERS)) \
		$(B)/libeegtools.a
	$(call say,LD)
	@mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) $^ $(TOOL_LIBS) $$(pkg-config --libs check) -o $@

$(B)/tests/generate: $(call objects,$(wildcard tests/generate/*.c)) $(B)/libeegtools.a
	$(call say,LD)
	@mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) $^ $(TOOL_LIBS) -o $@

$(B)/tests/fuzz-protocols: $(call objects,$(PARSERS))
$(B)/tests/fuzz-process_file: $(call objects,$(addprefix tools/top/,snapshot.c profile.c recent.c))
$(B)/tests/fuzz-%: $(B)/obj/tests/fuzz/%.o $(B)/libeegtools.a
	$(call say,LD)
	@mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) -fsanitize=fuzzer $(filter %.o,$^) $(filter %.a,$^) $(TOOL_LIBS) -o $@

test-programs: $(PROGRAMS) $(B)/tests/generate $(B)/tests/unit-tests

unit: $(B)/tests/unit-tests
	$(Q)$<

check: all test-programs unit
	$(Q)$(RUN_PYTEST) -m 'not slow'

gpu-kit: all
	$(Q)sh tests/gpu/kit.sh $(B)

# Where the kit has been carried, nothing is built.
PYTHON ?= python3
check-gpu: $(if $(wildcard $(B)/gpu-kit),$(if $(wildcard $(B)/obj),gpu-kit),gpu-kit)
	$(Q)timeout 8m $(PYTHON) -B tests/gpu/check.py $(B)/gpu-kit

# What `check` leaves out: the slow tests, the sanitizers and a short fuzz.
check-all: all test-programs aarch64
	$(Q)$(RUN_PYTEST) -m slow
	$(Q)$(MAKE) --no-print-directory check-sanitized fuzz

check-sanitized: all test-programs
	$(Q)$(MAKE) --no-print-directory B=$(B)/sanitized CC=clang \
		CFLAGS='-O1 -g $(SANITIZE)' tools unit
	$(Q)EEG_TOOLS=$(B)/sanitized $(RUN_PYTEST) -m tools

fuzz: all test-programs
	$(Q)$(MAKE) --no-print-directory B=$(B)/fuzz CC=clang \
		CFLAGS='-O1 -g $(SANITIZE) -fsanitize=fuzzer-no-link' \
		$(FUZZERS:%=$(B)/fuzz/tests/fuzz-%)
	$(Q)bash tests/fuzz/run.sh $(B) $(FUZZ_SECONDS) $(FUZZERS)

lint:
	$(Q)$(MAKE) --no-print-directory B=$(B)/strict WERROR=-Werror all test-programs
	$(Q)$(MAKE) --no-print-directory B=$(B)/strict-clang CC=clang WERROR=-Werror all
	$(Q)bash tests/lint.sh $(B) $(BASE_FLAGS)

bench: all test-programs
	$(Q)EEG_BUILD=$(B) PYTHONPATH=tests/system /usr/bin/python3 -B tests/bench/bench.py $(BENCH)

accuracy: all
	$(Q)sh tools/deps.sh cases
	$(Q)sh tests/cases/install.sh $(B)
	$(Q)/usr/bin/python3 -B tests/cases/run.py $(B) $(CASES)

# Everything, for aarch64, against libraries that are unpacked in the build folder.
ARM_ROOT = $(abspath $(B))/aarch64/root
X86_ONLY := cond_old_symbol_version memcpy_old_symbol_version wrong_unwind_tables \
	generated_code_without_unwind_info cxx_exception_through_generated_code \
	program_uses_libunwind seccomp_allowlist sampled_in_io_uring sampled_until_a_filter \
	sampled_on_small_stacks sampled_waits_stay_interruptible
ARM_PROGRAMS := $(addprefix tests/programs/,every_call stacks wakeups annotated contention loop \
		cancel_in_unwinder) \
	$(filter-out $(X86_ONLY:%=tests/hazards/%),$(basename $(wildcard tests/hazards/*.c*)))
aarch64:
	$(Q)sh tests/aarch64/install.sh $(B)
	$(Q)$(MAKE) --no-print-directory B=$(B)/aarch64 WERROR=-Werror \
		CC='aarch64-linux-gnu-gcc --sysroot=$(ARM_ROOT)' AR=aarch64-linux-gnu-ar \
		CPPFLAGS='-idirafter /usr/include' LDFLAGS='-Wl,-rpath-link,$(ARM_ROOT)/lib/aarch64-linux-gnu' \
		CROSS=aarch64-linux-gnu- -s all $(ARM_PROGRAMS:%=$(B)/aarch64/%)
