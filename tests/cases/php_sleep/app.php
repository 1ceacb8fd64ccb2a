<?php
// SPDX-License-Identifier: Apache-2.0

function call_legacy()
{
    if (!getenv('FIXED')) {
        usleep(200_000);
    }
}

function send_receipt()
{
    usleep(5_000);
}

if ($_SERVER['REQUEST_URI'] === '/buy') {
    call_legacy();
    send_receipt();
}
echo 'ok';
