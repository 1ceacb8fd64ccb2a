# SPDX-License-Identifier: Apache-2.0
# ruff: noqa: F401, I001
import asyncio
import json
import tables
import decimal
