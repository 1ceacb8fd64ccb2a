# SPDX-License-Identifier: Apache-2.0
"""Usage: decode.py perfetto|otlp FILE. Prints it as JSON, by its makers' schema."""

import sys
from pathlib import Path

from google.protobuf import json_format
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2
from perfetto.protos.perfetto.trace import perfetto_trace_pb2

kinds = {
    "perfetto": perfetto_trace_pb2.Trace,
    "otlp": trace_service_pb2.ExportTraceServiceRequest,
}
message = kinds[sys.argv[1]].FromString(Path(sys.argv[2]).read_bytes())
# A field of the wrong type parses too, as an unknown one.
size = message.ByteSize()
message.DiscardUnknownFields()
assert message.ByteSize() == size, "it has fields that the schema lacks"
print(json_format.MessageToJson(message, preserving_proto_field_name=True, indent=None))
