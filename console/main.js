// Keeps the page up to date with the chain.

import { showChain } from "./chain.js";
import { ask, complain, find, repeat, say } from "./page.js";
import { openShop } from "./shop.js";
import { showSwitches, switchesThrown } from "./switches.js";

repeat(400, async () => {
  const thrown = switchesThrown();
  const state = await ask("GET", "state");
  // An answer from before a click would flip the switch back for a moment.
  if (thrown === switchesThrown()) {
    showSwitches(state.groups);
  }
  if (state.now) {
    showChain(state.now, state.groups);
  }
  // The server draws these from numbers and its own labels alone.
  find("#charts").innerHTML = state.charts;
});

find("#audit").addEventListener("click", async () => {
  const findings = find("#findings");
  say(findings, "Auditing...");
  const result = await ask("POST", "audit").catch(complain);
  findings.classList.toggle("bad", !result?.clean);
  say(findings, result?.text ?? "The audit could not be made.");
});

openShop();
