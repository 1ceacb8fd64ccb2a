/* SPDX-License-Identifier: Apache-2.0 */
/* Every form of NVTX range and mark. */
#include <nvtx3/nvToolsExt.h>

#include "tests/programs/helpers.h"

static nvtxEventAttributes_t saying(int type, nvtxMessageValue_t message)
{
	return (nvtxEventAttributes_t){ .version = NVTX_VERSION,
					.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
					.messageType = type,
					.message = message };
}

static void *end_range(void *id)
{
	nvtxRangeEnd(*(nvtxRangeId_t *)id);
	return NULL;
}

static void use_domains(void)
{
	nvtxDomainHandle_t engine = nvtxDomainCreateA("engine"),
			   wide = nvtxDomainCreateW(L"w\u00efde");
	nvtxEventAttributes_t registered = saying(
		NVTX_MESSAGE_TYPE_REGISTERED,
		(nvtxMessageValue_t){ .registered = nvtxDomainRegisterStringA(
					      engine, "registered") });
	nvtxEventAttributes_t text =
		saying(NVTX_MESSAGE_TYPE_ASCII,
		       (nvtxMessageValue_t){ .ascii = "text" });

	/* Each domain has a stack of its own. */
	nvtxDomainRangePushEx(engine, &registered);
	nvtxRangePushA("straddles");
	nvtxDomainRangePop(engine);
	nvtxDomainMarkEx(wide, &text);
	nvtxRangePop();
	nvtxDomainRangeEnd(wide, nvtxDomainRangeStartEx(wide, &registered));
	nvtxDomainDestroy(engine);
}

int main(void)
{
	nvtxEventAttributes_t attributes =
		saying(NVTX_MESSAGE_TYPE_UNICODE,
		       (nvtxMessageValue_t){ .unicode = L"attributes" });
	char name[32] = "outer";
	nvtxRangeId_t id;

	printf("%d\n", nvtxRangePushA(name));
	strcpy(name, "\"inner\"\033[2J");
	nvtxRangePushA(name);
	work();
	nvtxMarkW(L"\u00e9\u4e16\U0001F600");
	printf("%d\n", nvtxRangePop());
	id = nvtxRangeStartA("handed over");
	nvtxRangePop();
	nvtxRangePop();
	run_in_thread(end_range, &id);
	nvtxRangeEnd(id);
	nvtxRangeEnd(123456789);
	use_domains();
	nvtxRangePushEx(&attributes);
	usleep(1000);
	for (char **entry = environ; *entry; entry++)
		CHECK(strncmp(*entry, "NVTX", 4) != 0 ||
		      strstr(*entry, "other"));
	return 0;
}
