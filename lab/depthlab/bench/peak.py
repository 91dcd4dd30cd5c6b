"""One core's peak rate of 128-bit fused multiply-adds, measured in the browser."""

import wasmtime
from playwright.async_api import Browser

from depthlab.kernels.wasm.wat import Function, const, load

CHAINS = 12  # independent, to cover the latency
ITERATIONS = 5_000_000
FASTEST_MS = """async (bytes) => {
  const { instance } = await WebAssembly.instantiate(Uint8Array.from(bytes));
  let fastest = Infinity;
  for (let round = 0; round < 20; round++) {
    const began = performance.now();
    instance.exports.spin();
    fastest = Math.min(fastest, performance.now() - began);
  }
  return fastest;
}"""


async def peak_gflops(browser: Browser) -> float:
    f = Function("spin", 0, relaxed=True)
    a, b, *sums = (f.let(load("v128", const(16 * index))) for index in range(CHAINS + 2))
    for _ in f.range(0, ITERATIONS):
        for total in sums:
            f.set(total, f.multiply_add(a, b, total))
    for index, total in enumerate(sums):
        f.store(const(16 * index), total)
    module = wasmtime.wat2wasm(f"(module (memory 1) {f.text()})")
    async with await browser.new_page() as page:
        return 8 * CHAINS * ITERATIONS / float(await page.evaluate(FASTEST_MS, list(module))) / 1e6
