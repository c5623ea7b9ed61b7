// The picture of the chain, and the sentence above it.

import { find, make, say } from "./page.js";

/** @typedef {import("./switches.js").Group} Group */
/** @typedef {{ per_s: number, busy: number?, slots: number?, queue: number?, breaker: number?, pending: number? }} Vitals */
/**
 * @typedef {object} Moment
 * @property {Record<"booking" | "payment" | "psp", Vitals?>} services
 * @property {number?} browse_ms
 * @property {number?} sold_per_s
 * @property {number?} turned_away_per_s
 * @property {boolean[]} faults The link to payment, the link to the PSP, and the PSP.
 */

const BREAKER_STATES = ["closed", "OPEN", "half-open"];
/** The milestone's bound on browsing. */
const SLOW_MS = 300;

/**
 * @param {Moment} now
 * @param {Group[]} groups
 */
export function showChain(now, groups) {
  const { booking, payment, psp } = now.services;
  const on = groups.flatMap((group) => group.switches).filter((each) => each.is_on);
  const position = (/** @type {string} */ id) => on.find((each) => each.id === id)?.label;
  const fault = (/** @type {number} */ place, /** @type {string} */ id) =>
    now.faults[place] ? `FAULT: ${position(id) ?? "set by hand"}` : "";
  const breaker = (/** @type {Vitals?} */ caller) =>
    position("breaker") ? `breaker ${BREAKER_STATES[caller?.breaker ?? 0]}` : "no breaker";

  showHeadline(now);
  say(
    find("#buyers p"),
    `sold: ${whole(now.sold_per_s)}/s\n503s: ${whole(now.turned_away_per_s)}/s`,
  );
  showNode(
    "#booking",
    booking,
    `${whole(booking?.queue)} queued\n${whole(booking?.pending)} pending`,
  );
  showNode("#payment", payment, "");
  showNode("#psp", psp, fault(2, "psp"));
  showLink("#to-booking", booking, "", "");
  showLink("#to-payment", payment, breaker(booking), fault(0, "payment-link"));
  showLink("#to-psp", psp, breaker(payment), fault(1, "psp-link"));
}

/** @param {Moment} now */
function showHeadline({ browse_ms, services }) {
  const isStuck = browse_ms === null && (services.booking?.queue ?? 0) > 0;
  const isBad = !services.booking || isStuck || (browse_ms ?? 0) >= SLOW_MS;
  let text = "Nobody is browsing. Switch the load on.";
  if (!services.booking) {
    text = "Booking does not answer.";
  } else if (isBad) {
    text = `Browsing is suffering: ${isStuck ? "no seat map gets through" : `a seat map takes ${time(browse_ms)}`}`;
  } else if (browse_ms !== null) {
    text = `Browsing is healthy: a seat map takes ${time(browse_ms)}`;
  }
  find("#headline").classList.toggle("bad", isBad);
  say(find("#headline"), text);
}

/**
 * @param {string} selector
 * @param {Vitals?} vitals
 * @param {string} more
 */
function showNode(selector, vitals, more) {
  const [node, busy, slots] = [find(selector), vitals?.busy ?? 0, vitals?.slots ?? 1];
  Object.assign(find("meter", node), { max: slots, value: busy, high: slots * 0.8, optimum: 0 });
  node.classList.toggle("bad", !vitals || busy >= slots || more.startsWith("FAULT"));
  say(
    find("p", node),
    vitals ? `${busy}/${slots} slots${busy >= slots ? ", FULL" : ""}\n${more}` : "DOWN",
  );
}

/**
 * @param {string} selector
 * @param {Vitals?} callee
 * @param {string} breaker
 * @param {string} fault
 */
function showLink(selector, callee, breaker, fault) {
  const link = find(selector);
  if (link.children.length === 0) {
    link.append(...["above", "flow", "below bad"].map((className) => make("div", { className })));
  }
  const perSecond = callee?.per_s ?? 0;
  link.classList.toggle("idle", perSecond === 0);
  find(".flow", link).style.animationDuration = perSecond < 20 ? "2s" : "0.5s";
  find(".above", link).classList.toggle("bad", breaker.endsWith("OPEN"));
  say(find(".above", link), `${breaker}\n${whole(perSecond)}/s`);
  say(find(".below", link), fault);
}

/** @param {number | null | undefined} number */
function whole(number) {
  return Math.round(number ?? 0);
}

/** @param {number?} ms */
function time(ms) {
  const value = ms ?? 0;
  return value >= 1000
    ? `${(value / 1000).toFixed(1)} s`
    : value < 1
      ? "under 1 ms"
      : `${whole(value)} ms`;
}
