/* SPDX-License-Identifier: Apache-2.0 */
package main

import (
	"fmt"
	"log"
	"net/http"
	"os"
	"sync"
	"time"
)

var (
	fixed     = os.Getenv("FIXED") != ""
	stockLock sync.Mutex
	sold      int
)

func updateStock() {
	stockLock.Lock()
	defer stockLock.Unlock()
	if !fixed {
		time.Sleep(100 * time.Millisecond)
	}
	sold++
}

func sendReceipt() {
	time.Sleep(5 * time.Millisecond)
}

func buy(response http.ResponseWriter, _ *http.Request) {
	updateStock()
	sendReceipt()
	fmt.Fprint(response, "ok")
}

func main() {
	http.HandleFunc("/health", func(http.ResponseWriter, *http.Request) {})
	http.HandleFunc("/buy", buy)
	log.Fatal(http.ListenAndServe("127.0.0.1:8000", nil))
}
