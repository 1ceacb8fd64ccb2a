/* SPDX-License-Identifier: Apache-2.0 */
/* Compiles only if what the hooks assume of CUPTI and NVTX is so. */
#include <cupti.h>

#include "hooks/device/cupti_abi.h"
#include "hooks/device/nvtx_abi.h"

#define SAME(ours, theirs) \
	_Static_assert((long)(ours) == (long)(theirs), #theirs)
#define FIELD(ours, our_field, theirs, their_field)                            \
	SAME(offsetof(struct ours, our_field), offsetof(theirs, their_field)); \
	SAME(sizeof(((struct ours *)0)->our_field),                            \
	     sizeof(((theirs *)0)->their_field))
#define WORK(ours, theirs)                     \
	FIELD(ours, kind, theirs, kind);       \
	FIELD(ours, start, theirs, start);     \
	FIELD(ours, end, theirs, end);         \
	FIELD(ours, device, theirs, deviceId); \
	FIELD(ours, stream, theirs, streamId)

WORK(eeg_cupti_kernel, KERNEL_RECORD);
FIELD(eeg_cupti_kernel, grid[0], KERNEL_RECORD, gridX);
FIELD(eeg_cupti_kernel, grid[2], KERNEL_RECORD, gridZ);
FIELD(eeg_cupti_kernel, block[0], KERNEL_RECORD, blockX);
FIELD(eeg_cupti_kernel, block[2], KERNEL_RECORD, blockZ);
FIELD(eeg_cupti_kernel, correlation, KERNEL_RECORD, correlationId);
FIELD(eeg_cupti_kernel, name, KERNEL_RECORD, name);

WORK(eeg_cupti_transfer, COPY_RECORD);
FIELD(eeg_cupti_transfer, copy_kind, COPY_RECORD, copyKind);
FIELD(eeg_cupti_transfer, bytes, COPY_RECORD, bytes);
FIELD(eeg_cupti_transfer, correlation, COPY_RECORD, correlationId);

WORK(eeg_cupti_transfer, FILL_RECORD);
FIELD(eeg_cupti_transfer, bytes, FILL_RECORD, bytes);
FIELD(eeg_cupti_transfer, correlation, FILL_RECORD, correlationId);

WORK(eeg_cupti_transfer, PEER_RECORD);
FIELD(eeg_cupti_transfer, copy_kind, PEER_RECORD, copyKind);
FIELD(eeg_cupti_transfer, bytes, PEER_RECORD, bytes);
FIELD(eeg_cupti_transfer, peer_correlation, PEER_RECORD, correlationId);

FIELD(eeg_cupti_callback, correlation, CUpti_CallbackData, correlationId);

SAME(EEG_CUPTI_COPY, CUPTI_ACTIVITY_KIND_MEMCPY);
SAME(EEG_CUPTI_FILL, CUPTI_ACTIVITY_KIND_MEMSET);
SAME(EEG_CUPTI_KERNEL, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
SAME(EEG_CUPTI_PEER_COPY, CUPTI_ACTIVITY_KIND_MEMCPY2);
SAME(EEG_CUPTI_DRIVER_DOMAIN, CUPTI_CB_DOMAIN_DRIVER_API);
SAME(EEG_CUPTI_FLUSH_FORCED, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);

#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>

FIELD(eeg_nvtx_attributes, size, nvtxEventAttributes_t, size);
FIELD(eeg_nvtx_attributes, message_type, nvtxEventAttributes_t, messageType);
FIELD(eeg_nvtx_attributes, message, nvtxEventAttributes_t, message);
FIELD(eeg_nvtx_callbacks, get_table, NvtxExportTableCallbacks,
      GetModuleFunctionTable);
SAME(sizeof(struct eeg_nvtx_attributes), NVTX_EVENT_ATTRIB_STRUCT_SIZE);
SAME(EEG_NVTX_NO_LEVEL, NVTX_NO_PUSH_POP_TRACKING);
#endif
