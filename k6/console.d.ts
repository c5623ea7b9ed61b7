/** k6 has this global, but its type definitions leave it out. */
declare const console: { log(line: string): void };
