//! Finds ranks that are off the CPU for much of their time

const limit = 0.2;

stays_outside();
totals_only();

property("idle-ranks", #{
    over: "ranks",
    when: |rank| rank.off_cpu > limit,
    severity: |rank| rank.off_cpu,
    meaning: |worst| `ranks are off the CPU, rank ${worst.id} for ${worst.off_cpu} of its time`,
    advice: "look for sleeps, blocking I/O and other processes on their cores",
});
