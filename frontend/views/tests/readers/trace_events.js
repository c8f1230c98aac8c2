// Reads trace-event files with the engine of Chrome's DevTools, and prints what it finds as JSON.

import { readFileSync } from "node:fs";
import { Handlers, TraceModel } from "@paulirish/trace_engine";

const results = [];
for (const file of process.argv.slice(2)) {
  const model = TraceModel.Model.createWithAllHandlers();
  await model.parse(JSON.parse(readFileSync(file, "utf8")).traceEvents);
  const data = model.parsedTrace()?.data;
  if (!data) throw new Error(`${file} was not understood`);
  const slices = Handlers.Threads.threadsInTrace(data).flatMap((thread) => thread.entries);
  /** @type {Record<string, number>} */
  const micros = {};
  for (const { cat, dur } of slices) micros[cat] = (micros[cat] ?? 0) + (dur ?? 0);
  results.push({
    micros,
    names: [...new Set(slices.map((slice) => slice.name))],
    processes: [...data.Meta.processNames.values()].map((event) => event.args.name),
    flows: data.Flows.flows.length,
  });
}
console.log(JSON.stringify(results));
