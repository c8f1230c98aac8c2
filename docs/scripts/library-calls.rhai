//! Finds the call sites at which library functions take the time, and those whose calls are tiny

const functions = ["dgemm_", "dgemv_", "zgemm_", "fftw_execute", "H5Dwrite"];
const tiny_seconds = 2e-6;

property("library-time", #{
    over: "calls",
    measure: |step| step.functions(functions),
    when: |site| site.name in functions,
    meaning: |site| `calls to ${site.name}`,
    advice: "check that the job loads a build of this library that is tuned for the machine",
});

property("tiny-calls", #{
    refines: "library-time",
    over: "calls",
    measure: |step| step.functions(functions),
    when: |site| site.name in functions && site.seconds < site.count * tiny_seconds,
    meaning: |site| `${site.count} tiny calls to ${site.name}`,
    advice: "hand the library more work in each call, or use its batched form",
});
