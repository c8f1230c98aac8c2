//! Finds functions that some ranks spend much longer in than others, without entering any rank

stays_outside();
totals_only();

property("uneven-function", #{
    over: "functions",
    when: |function| function.most > 1.5 * function.share,
    // The others wait for as long as the busiest rank is above the mean.
    severity: |function| function.most - function.share,
    meaning: |function| `rank ${function.busiest_rank} has the most work in ${function.name}`,
    advice: "spread that work evenly over the ranks",
});
