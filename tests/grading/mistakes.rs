//! Each wrong service, the checks that it must fail, and the reason that each must give.

use cascade_lab::grade::CHECKS;

use crate::{CASCADE, grade, mark};

/// These wait far more than they compute.
const AT_ONCE: usize = 3;

/// A mistake is our booking under other settings, or else the name of a service in `broken.rs`.
const MISTAKES: [(&str, &[(&str, &str)]); 24] = [
    ("BREAKER_OPEN_MS=600000", &[("breaker-closes", "503 circuit_open")]),
    ("always-503", &[("buying", "503"), ("browsing", "no seat can be bought")]),
    (
        "TIMEOUT_ENABLED=false DEADLINE_ENABLED=false BREAKER_ENABLED=false BULKHEAD_ENABLED=false",
        &[
            ("timeout", "no answer"),
            ("timeout-in-outage", "got no answer"),
            ("browsing", "seat maps served"),
            ("bulkhead", "200 calls waited at once"),
        ],
    ),
    // The bulkhead turns confirms away too, and must not be taken for a breaker.
    ("BREAKER_ENABLED=false", &[("breaker-opens", "never stopped"), ("metrics", "did not move")]),
    ("MISTAKES_KEEPS_CONNECTION=true BREAKER_ENABLED=false", &[("connections", "rose by")]),
    ("slow-fallback", &[("fallback", "p99")]),
    ("TIMEOUT_ENABLED=false DEADLINE_ENABLED=false", &[("timeout", "no answer")]),
    ("DEADLINE_ENABLED=false", &[("deadline", "no time left")]),
    ("RETRY_JITTER=false", &[("jitter", "the middle 10")]),
    ("RETRY_ATTEMPTS=4", &[("retries", "4 attempts")]),
    ("RETRY_ENABLED=false", &[("retries", "1 attempt"), ("jitter", "not retried")]),
    ("retries-a-decline", &[("no-retry-of-4xx", "2 attempts")]),
    ("retries-a-keyless-confirm", &[("no-keyless-retry", "3 attempts with no key")]),
    ("retries-without-sending-the-key", &[("no-keyless-retry", "has no Idempotency-Key")]),
    (
        "MISTAKES_FRESH_ID_PER_ATTEMPT=true",
        &[("charged-once", "3 charges"), ("audit", "charged twice")],
    ),
    (
        "MISTAKES_TIMEOUT_MEANS_FAILED=true",
        &[("seat-kept", "402"), ("lapsed-hold", "back on sale")],
    ),
    ("believes-not-found", &[("cancel-fence", "late request got 200")]),
    ("calls-in-a-transaction", &[("no-transaction", "idle in a transaction")]),
    (
        "never-charges",
        &[("buying", "0 charges"), ("key-replay", "0 charges"), ("audit", "without paying")],
    ),
    ("never-charges", &[("decline", "200 CONFIRMED; the booking is then CONFIRMED")]),
    ("fixed-seat-map", &[("seat-map", "AVAILABLE, HELD, SOLD, and the map is")]),
    ("gives-a-seat-to-all", &[("seat-race", "20 of 20")]),
    ("forgets-its-payments", &[("crash", "2 charges")]),
    ("BULKHEAD_ENABLED=false", &[("bulkhead", "calls waited at once")]),
];

pub fn each_fails_the_check_that_names_it() {
    let proved: Vec<_> =
        MISTAKES.iter().flat_map(|(_, fails)| *fails).map(|(name, _)| *name).collect();
    CHECKS
        .iter()
        .for_each(|check| assert!(proved.contains(&check.name), "nothing fails {}", check.name));

    let waiting = parking_lot::Mutex::new(MISTAKES.iter());
    let next = || waiting.lock().next();
    std::thread::scope(|threads| {
        for _ in 0..AT_ONCE {
            threads.spawn(|| {
                std::iter::from_fn(next).for_each(|(mistake, fails)| prove(mistake, fails))
            });
        }
    });
}

fn prove(mistake: &str, fails: &[(&str, &str)]) {
    let this_program = std::env::current_exe().unwrap();
    let command: Vec<_> = if mistake.contains('=') {
        ["env"].into_iter().chain(mistake.split(' ')).chain([CASCADE, "serve", "booking"]).collect()
    } else {
        vec![this_program.to_str().unwrap(), "broken", mistake]
    };
    let checks: Vec<_> = fails.iter().map(|(check, _)| *check).collect();
    let grade = grade(&checks.join(","), &command);
    for (check, reason) in fails {
        let (mark, seen) = (mark(&grade, check), mark(&grade, check)["seen"].as_str().unwrap());
        assert!(mark["verdict"] == "failed" && seen.contains(reason), "{mistake}: {mark:#}");
        println!("{mistake} fails {check}: {seen}");
    }
}
