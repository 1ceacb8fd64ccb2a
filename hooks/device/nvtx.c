/* SPDX-License-Identifier: Apache-2.0 */
/*
 * NVTX ranges and marks. NVTX is only headers: each library that uses it asks
 * getenv() for a tool to load, and hands that tool its table of functions.
 * Domains and registered strings are kept names.
 */
#include "hooks/hook.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

#include "format/attributes.h"
#include "hooks/device/nvtx_abi.h"
#include "preload/admission.h"
#include "preload/arena.h"
#include "preload/spans.h"
#include "preload/text.h"

#define WIDE_NAME_BYTES 256

struct message {
	int type;
	const void *text;
};

/* Ranges with an id, which any thread may end. */
static struct eeg_pool started = { .item_size = sizeof(struct eeg_span),
				   .capacity = 1 << 16 };

static void to_utf8(char *out, size_t size, const wchar_t *wide)
{
	for (struct eeg_text text = eeg_text_in(out, size); *wide && !text.cut;
	     wide++)
		eeg_text_add_character(&text, (uint32_t)*wide);
}

static struct eeg_name name_of(struct message message,
			       char buffer[WIDE_NAME_BYTES])
{
	if (message.text && message.type == EEG_NVTX_REGISTERED)
		return *(const struct eeg_name *)message.text;
	if (message.text && message.type == EEG_NVTX_NARROW)
		return eeg_name_of(message.text, false);
	if (!message.text || message.type != EEG_NVTX_WIDE)
		return eeg_name_of("", false);
	to_utf8(buffer, WIDE_NAME_BYTES, message.text);
	return eeg_name_of(buffer, false);
}

static struct message message_in(const struct eeg_nvtx_attributes *attributes)
{
	if (!attributes || attributes->size < sizeof(*attributes))
		return (struct message){ 0 };
	return (struct message){ attributes->message_type,
				 attributes->message };
}

/* A span's key is its domain. */
static void begin(struct eeg_span *span, unsigned id,
		  const struct eeg_name *domain, struct message message,
		  const uintptr_t *frame)
{
	struct eeg_writer *writer = eeg_writer_for(EEG_FAMILY_NVTX);
	char buffer[WIDE_NAME_BYTES];
	struct eeg_name name;

	span->key = (uintptr_t)domain;
	span->call.writer = NULL;
	if (!writer)
		return;
	name = name_of(message, buffer);
	if (!eeg_call_begin_renamed(&span->call, writer, id, &name, 0, frame))
		span->call.writer = NULL;
}

static void end(struct eeg_span *span, bool took_time)
{
	struct eeg_outcome outcome = { 0 };
	struct eeg_writer *writer;

	if (!span->call.writer || eeg_clock_forbidden)
		return;
	if (took_time)
		outcome = eeg_call_outcome(&span->call);
	writer = eeg_call_resume(&span->call);
	if (writer && span->key) {
		uint32_t domain = eeg_name_number(
			writer, (const struct eeg_name *)span->key);

		outcome.details = writer->details;
		outcome.details_size =
			(uint32_t)(eeg_put_attribute(writer->details,
						     EEG_ATTRIBUTE_domain,
						     domain) -
				   writer->details);
	}
	if (writer)
		eeg_call_end_taken(&span->call, writer, &outcome);
	span->call.writer = NULL;
}

static void lose_range(void)
{
	if (!eeg_writer_for(EEG_FAMILY_NVTX))
		return;
	eeg_process_lose_call();
	eeg_notice(EEG_NOTICE_UNHOOKED, "some NVTX ranges",
		   "too many were open at once");
}

static int mark(const struct eeg_name *domain, struct message message,
		const uintptr_t *frame)
{
	struct eeg_span span;

	begin(&span, EEG_CALL_mark, domain, message, frame);
	end(&span, false);
	return 0;
}

static uint64_t start(const struct eeg_name *domain, struct message message,
		      const uintptr_t *frame)
{
	uint32_t number = eeg_pool_take(&started);

	if (number)
		begin(eeg_pool_item(&started, number), EEG_CALL_range, domain,
		      message, frame);
	else
		lose_range();
	if (number && !((struct eeg_span *)eeg_pool_item(&started, number))
			       ->call.writer) {
		eeg_pool_give(&started, number);
		return 0;
	}
	return number;
}

static void end_started(uint64_t number)
{
	struct eeg_span *span = eeg_pool_item(&started, number);

	/* A program may end a range twice. */
	if (!span || !span->call.writer)
		return;
	end(span, true);
	span->call.writer = NULL;
	eeg_pool_give(&started, (uint32_t)number);
}

static int push(const struct eeg_name *domain, struct message message,
		const uintptr_t *frame)
{
	struct eeg_spans *spans = eeg_spans_of_thread(EEG_SPANS_RANGES);

	if (!spans || !eeg_spans_take(spans, frame))
		return EEG_NVTX_NO_LEVEL;
	if (spans->count < EEG_SPANS_MAX) {
		begin(&spans->items[spans->count++], EEG_CALL_range, domain,
		      message, frame);
	} else {
		spans->overflow++;
		lose_range();
	}
	eeg_spans_put(spans);
	return EEG_NVTX_NO_LEVEL;
}

static int domain_pop(const struct eeg_name *domain)
{
	struct eeg_spans *spans = eeg_thread.spans[EEG_SPANS_RANGES];
	uint32_t index;

	if (!spans || !eeg_spans_take(spans, EEG_FRAME()))
		return EEG_NVTX_NO_LEVEL;
	for (index = spans->count;
	     index && spans->items[index - 1].key != (uintptr_t)domain;)
		index--;
	if (spans->overflow) {
		spans->overflow--;
	} else if (index) {
		end(&spans->items[index - 1], true);
		eeg_spans_end(spans, index - 1, (struct eeg_outcome){ 0 });
	}
	eeg_spans_put(spans);
	return EEG_NVTX_NO_LEVEL;
}

static int pop(void)
{
	return domain_pop(NULL);
}

static void domain_end(const struct eeg_name *domain, uint64_t number)
{
	(void)domain;
	end_started(number);
}

#define FORM(type, form, parameters, action, domain, ...)               \
	static type form parameters                                     \
	{                                                               \
		type result = action(domain, __VA_ARGS__, EEG_FRAME()); \
                                                                        \
		eeg_keep_frame();                                       \
		return result;                                          \
	}

#define FORMS(type, action)                                                   \
	FORM(type, action##_attributes, (const void *attributes), action,     \
	     NULL, message_in(attributes))                                    \
	FORM(type, action##_narrow, (const char *text), action, NULL,         \
	     (struct message){ EEG_NVTX_NARROW, text })                       \
	FORM(type, action##_wide, (const wchar_t *text), action, NULL,        \
	     (struct message){ EEG_NVTX_WIDE, text })                         \
	FORM(type, domain_##action,                                           \
	     (const struct eeg_name *domain, const void *attributes), action, \
	     domain, message_in(attributes))

FORMS(int, mark)
FORMS(uint64_t, start)
FORMS(int, push)

static const struct eeg_name *keep(int type, const void *text)
{
	char buffer[WIDE_NAME_BYTES];

	return eeg_name_keep(name_of((struct message){ type, text }, buffer));
}

static const struct eeg_name *create_narrow(const char *text)
{
	return keep(EEG_NVTX_NARROW, text);
}

static const struct eeg_name *create_wide(const wchar_t *text)
{
	return keep(EEG_NVTX_WIDE, text);
}

static const struct eeg_name *register_narrow(const void *domain,
					      const char *text)
{
	(void)domain;
	return create_narrow(text);
}

static const struct eeg_name *register_wide(const void *domain,
					    const wchar_t *text)
{
	(void)domain;
	return create_wide(text);
}

static void install(const struct eeg_nvtx_callbacks *callbacks, int module,
		    void *const *ours, unsigned count)
{
	void ***places = NULL;
	unsigned last = 0;

	if (!callbacks->get_table(module, &places, &last))
		return;
	for (unsigned i = 0; i < count && i < last; i++)
		if (ours[i] && places[i])
			*places[i] = ours[i];
}

#define PLACES(first, action)                          \
	[first] = action##_attributes,                 \
	[(first) + EEG_NVTX_NARROW] = action##_narrow, \
	[(first) + EEG_NVTX_WIDE] = action##_wide

int InitializeInjectionNvtx2(const void *(*get_exports)(uint32_t id));

EEG_EXPORT int InitializeInjectionNvtx2(const void *(*get_exports)(uint32_t id))
{
	const struct eeg_nvtx_callbacks *callbacks =
		get_exports(EEG_NVTX_CALLBACKS);
	void *const core[] = {
		PLACES(EEG_NVTX_MARK, mark), PLACES(EEG_NVTX_START, start),
		PLACES(EEG_NVTX_PUSH, push), [EEG_NVTX_END] = end_started,
		[EEG_NVTX_POP] = pop,
	};
	void *const domains[] = {
		[EEG_NVTX_DOMAIN_MARK] = domain_mark,
		[EEG_NVTX_DOMAIN_START] = domain_start,
		[EEG_NVTX_DOMAIN_END] = domain_end,
		[EEG_NVTX_DOMAIN_PUSH] = domain_push,
		[EEG_NVTX_DOMAIN_POP] = domain_pop,
		[EEG_NVTX_REGISTER_NARROW] = register_narrow,
		[EEG_NVTX_REGISTER_WIDE] = register_wide,
		[EEG_NVTX_CREATE_NARROW] = create_narrow,
		[EEG_NVTX_CREATE_WIDE] = create_wide,
	};

	if (!callbacks)
		return 0;
	install(callbacks, EEG_NVTX_CORE, core, EEG_COUNT_OF(core));
	install(callbacks, EEG_NVTX_DOMAINS, domains, EEG_COUNT_OF(domains));
	return 1;
}

EEG_DECLARE_REAL(getenv, "getenv");

/* Allocators call this as they start, when dlsym() might call them back. */
static char *real_value(const char *name)
{
	size_t length;

	if (likely(eeg_load(&real_getenv.function)))
		return EEG_REAL(getenv)(name);
	length = strlen(name);
	for (char **entry = environ; length && entry && *entry; entry++)
		if (!strncmp(*entry, name, length) && (*entry)[length] == '=')
			return *entry + length + 1;
	return NULL;
}

EEG_EXPORT char *getenv(const char *name)
{
	/* The loader knows us by this name, wherever the file is. */
	static char tool[] = "libeegpre.so";
	char *value = real_value(name);

	if (likely(*name != 'N') ||
	    strcmp(name, "NVTX_INJECTION64_PATH") != 0 ||
	    !eeg_process_is_traced() ||
	    (eeg_settings.disabled & EEG_FAMILY_NVTX))
		return value;
	if (value && !strstr(value, tool))
		eeg_notice(EEG_NOTICE_UNHOOKED, "NVTX",
			   "NVTX_INJECTION64_PATH names another tool");
	return value ? value : tool;
}
