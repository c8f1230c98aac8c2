// Asks which job to attach to.

import * as vscode from "vscode";

export interface Job {
  pid: number;
  ranks: number;
  command: string;
}

/** The words that name the chosen job to `rankscope attach`, unless the user cancels. */
export async function pickJob(jobs: Job[]): Promise<string[] | undefined> {
  const listed = jobs.map((job) => ({
    // `$(name)` would be drawn as an icon.
    label: job.command.replaceAll("$(", "\\$("),
    description: `process ${job.pid}, ${job.ranks} ${job.ranks === 1 ? "rank" : "ranks"}`,
    words: async () => [String(job.pid)],
  }));
  const others = [
    { label: "A Slurm job...", words: () => ask("The job or step, such as 4711 or 4711.0", ["--job"]) },
    { label: "Another process...", words: () => ask("The process ID of a launcher, rank or OpenMP program", []) },
  ];
  const placeHolder = jobs.length > 0 ? "The job to attach to" : "You have no MPI job on this host";
  const choice = await vscode.window.showQuickPick([...listed, ...others], { placeHolder, matchOnDescription: true });
  return choice?.words();
}

async function ask(prompt: string, before: string[]): Promise<string[] | undefined> {
  const answer = (await vscode.window.showInputBox({ prompt }))?.trim();
  return answer ? [...before, answer] : undefined;
}
