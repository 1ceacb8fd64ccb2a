/* SPDX-License-Identifier: Apache-2.0 */
package main

import (
	"fmt"
	"log"
	"net/http"
	"os"
	"time"
)

var items = 40_000_000

//go:noinline
func priceBasket() uint64 {
	price := uint64(1)
	for item := 0; item < items; item++ {
		price = price*31 + (price>>7)%1001
	}
	return price
}

func sendReceipt() {
	time.Sleep(5 * time.Millisecond)
}

func buy(response http.ResponseWriter, _ *http.Request) {
	price := priceBasket()
	sendReceipt()
	fmt.Fprint(response, price)
}

func main() {
	if os.Getenv("FIXED") != "" {
		items = 100
	}
	http.HandleFunc("/health", func(http.ResponseWriter, *http.Request) {})
	http.HandleFunc("/buy", buy)
	log.Fatal(http.ListenAndServe("127.0.0.1:8000", nil))
}
