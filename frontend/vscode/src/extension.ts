// Starts `rankscope lsp`, and gives its commands their dialogs.

import * as vscode from "vscode";
import { LanguageClient } from "vscode-languageclient/node";
import { type Job, pickJob } from "./jobs";
import { FindingsTree, type Mark, type Order, ORDERS } from "./tree";

/** The notification `rankscope/findings`. */
interface State {
  searching: boolean;
  summary: string | null;
  findings: Mark[];
}

const REPORTS = { filters: { "rankscope reports": ["json"] } };
const { executeCommand, registerCommand } = vscode.commands;
const settings = () => vscode.workspace.getConfiguration("rankscope");

let client: LanguageClient | undefined;

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  const tree = new FindingsTree();
  const view = vscode.window.createTreeView("rankscope.findings", { treeDataProvider: tree });
  const command = settings().get("path", "rankscope");
  client = new LanguageClient(
    "rankscope",
    { command, args: ["lsp"] },
    { documentSelector: [{ scheme: "file" }], initializationOptions: { pathMap: settings().get("pathMap") } },
  );
  context.subscriptions.push(
    view,
    client.onNotification("rankscope/findings", (state: State) => {
      tree.show(state.findings);
      view.description = state.searching ? "searching" : undefined;
      view.message = state.summary ?? undefined;
      executeCommand("setContext", "rankscope.searching", state.searching);
      executeCommand("setContext", "rankscope.hasReport", state.summary !== null);
    }),
    registerCommand("rankscope.pickJob", attach),
    registerCommand("rankscope.pickReport", openReport),
    registerCommand("rankscope.saveReportAs", saveReport),
    registerCommand("rankscope.sort", async () => {
      const order = await vscode.window.showQuickPick(Object.keys(ORDERS), { placeHolder: "Sort by" });
      if (order) tree.sortBy(order as Order);
    }),
  );
  await client.start().catch(() => {
    view.message = "rankscope did not start. Name its binary in the setting rankscope.path, and reload the window.";
  });
}

export async function deactivate(): Promise<void> {
  if (client?.isRunning()) await client.stop();
}

async function attach(): Promise<void> {
  const job = await pickJob(await executeCommand<Job[]>("rankscope.listJobs"));
  if (!job) return;
  await executeCommand("rankscope.attach", ...job, ...settings().get<string[]>("attachOptions", []));
  await executeCommand("rankscope.findings.focus");
}

async function openReport(): Promise<void> {
  const [file] = (await vscode.window.showOpenDialog(REPORTS)) ?? [];
  if (!file) return;
  await executeCommand("rankscope.openReport", file.fsPath);
  await executeCommand("rankscope.findings.focus");
}

async function saveReport(): Promise<void> {
  const file = await vscode.window.showSaveDialog(REPORTS);
  if (file) await executeCommand("rankscope.saveReport", file.fsPath);
}
