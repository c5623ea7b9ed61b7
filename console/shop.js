// Buying a seat by hand, through booking's real API.

import { ask, complain, find, make, repeat, request, say } from "./page.js";

/** @type {string | undefined} */
let eventId;
/** @type {{ id: string, seat: number, key: string } | undefined} */
let mine;

export function openShop() {
  find("#pay").addEventListener("click", () => pay().catch(complain));
  repeat(1000, async () => {
    eventId ??= (await ask("GET", "shop")).event_id;
    showSeats((await ask("GET", `shop/api/events/${eventId}/seats`)).seats);
  });
  repeat(500, showBooking);
}

/** @param {{ number: number, status: string }[]} seats */
function showSeats(seats) {
  const map = find("#seats");
  if (map.children.length === 0) {
    map.append(
      ...seats.map(({ number }) =>
        make("button", { onclick: () => hold(number).catch(complain) }, `${number}`),
      ),
    );
  }
  map.querySelectorAll("button").forEach((button, index) => {
    const { number, status } = seats[index];
    Object.assign(button, {
      className: status,
      ariaLabel: `Seat ${number}, ${status.toLowerCase()}`,
    });
  });
}

async function showBooking() {
  const booking = mine;
  const status = booking && (await ask("GET", `shop/api/bookings/${booking.id}`)).status;
  if (booking === mine) {
    say(find("#booking-status"), booking ? `Seat ${booking.seat} is ${status}.` : "Pick a seat.");
    find("#pay").ariaDisabled = String(!booking);
  }
}

/**
 * Sends a request to booking, and shows its answer as it came.
 *
 * @param {string} action
 * @param {string} path
 * @param {object} body
 * @param {Record<string, string>} [headers]
 */
async function send(action, path, body, headers) {
  say(find("#answer"), `${action}: waiting...`);
  const started = performance.now();
  const response = await request("POST", `shop/api/bookings/${path}`, body, headers);
  const answer = await response.json();
  const wait = response.headers.get("Retry-After");
  const took = `after ${Math.round(performance.now() - started)} ms`;
  say(
    find("#answer"),
    `${action}: ${response.status} ${answer.code ?? answer.status} ${took}.${wait ? ` Retry-After: ${wait}` : ""}`,
  );
  return response.ok ? answer : undefined;
}

/** @param {number} seat */
async function hold(seat) {
  const booking = await send("Hold", "holds", { event_id: eventId, seats: [seat] });
  if (booking) {
    mine = { id: booking.id, seat, key: `by-hand-${Date.now()}` };
    say(find("#pay"), "Pay");
  }
}

/** Every click sends the same key, as a careful client would. */
async function pay() {
  if (mine) {
    await send(
      "Pay",
      `${mine.id}/confirm`,
      { payment_method: "pm_ok" },
      { "Idempotency-Key": mine.key },
    );
    say(find("#pay"), "Pay again");
  }
}
