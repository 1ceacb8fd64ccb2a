// SPDX-License-Identifier: Apache-2.0
// Waits for an answer that no thread gives, in libstdc++'s own futex call.
#include <future>
#include <thread>

static __attribute__((noinline)) void await_answer(std::future<int> answer)
{
	answer.get();
}

int main()
{
	std::promise<int> promise;

	std::thread([&] { await_answer(promise.get_future()); }).join();
}
