// The switches. The server says which there are and how they stand; they are built once, so that
// the keyboard's focus stays where it is.

import { ask, complain, find, make, say } from "./page.js";

/** @typedef {{ id: string, label: string, is_on: boolean }} Switch */
/** @typedef {{ title: string, one_of: boolean, locked: string?, switches: Switch[] }} Group */

let changes = 0;
let inProgress = 0;

/** A number that differs whenever a switch has been thrown since, or is being thrown now. */
export function switchesThrown() {
  return inProgress > 0 ? NaN : changes;
}

/**
 * @param {string} id
 * @param {string} value
 */
async function throwSwitch(id, value) {
  changes += 1;
  inProgress += 1;
  await ask("PUT", `switches/${id}`, value).catch(complain);
  inProgress -= 1;
}

/** @param {Group} group */
function build({ title, one_of, switches }) {
  const labels = switches.map(({ id, label }) => {
    const input = make("input", { type: one_of ? "radio" : "checkbox", name: id });
    input.addEventListener("change", () =>
      throwSwitch(id, one_of ? label : input.checked ? "on" : "off"),
    );
    return make("label", {}, input, label);
  });
  const all = (title === "Protections" ? ["off", "on"] : []).map((value) =>
    make("button", { onclick: () => throwSwitch("protections", value) }, `All ${value}`),
  );
  return make(
    "fieldset",
    {},
    make("legend", {}, title),
    ...labels,
    make("div", {}, ...all),
    make("small", {}),
  );
}

/** @param {Group[]} groups */
export function showSwitches(groups) {
  const panel = find("#switches");
  if (panel.children.length === 0) {
    panel.append(...groups.map(build));
  }
  panel.querySelectorAll("fieldset").forEach((fieldset, place) => {
    const { locked, switches } = groups[place];
    fieldset.disabled = locked !== null;
    say(find("small", fieldset), locked ?? "");
    fieldset
      .querySelectorAll("input")
      .forEach((input, index) => (input.checked = switches[index].is_on));
  });
}
