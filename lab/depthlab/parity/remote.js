// Holds the lab in a frame, and does the tasks that remote.py hands out.
const frame = document.querySelector("iframe");
const lab = () => frame.contentWindow.depthlab;
const find = (selector) => frame.contentDocument.querySelector(selector);

function load(navigate) {
  return new Promise((resolve, reject) => {
    frame.onload = () => (lab() ? resolve() : reject(new Error("the lab's scripts did not start")));
    navigate();
  });
}

/** The first truthy answer of `look`, unless the page shows an error before. */
async function until(look) {
  for (;;) {
    const [found, alert] = [look(), find(".error")];
    if (alert) throw new Error(`the page says: ${alert.textContent}`);
    if (found) return found;
    await new Promise((resolve) => setTimeout(resolve, 50));
  }
}

async function findings() {
  await until(() => find(".findings .sentences"));
  return {
    sentence: find(".findings .sentences li > span:last-child").textContent,
    runs: frame.contentDocument.querySelectorAll("tr[data-status=completed]").length,
  };
}

const TASKS = {
  async open() {
    // With a query, so that going on to the whole page loads it anew.
    await load(() => frame.setAttribute("src", "../?#headless"));
    return navigator.userAgent;
  },
  parity: async (backend, probed) => (await lab().parity(backend, [probed]))[0],
  run: (fields) => lab().run(fields),
  async compare() {
    await load(() => frame.setAttribute("src", "../"));
    (await until(() => find("#run[aria-disabled=false]"))).click();
    return findings();
  },
  async reload() {
    await load(() => frame.contentWindow.location.reload());
    return findings();
  },
};

for (let answer = null; ; ) {
  const response = await fetch("next", { method: "POST", body: JSON.stringify(answer) });
  const [name, ...given] = await response.json();
  answer = await TASKS[name](...given).then(
    (value) => ({ value }),
    (error) => ({ error: error.message }),
  );
}
