// The tree of findings, each with its causes below it.

import * as vscode from "vscode";
import type { Location } from "vscode-languageclient/node";

/** A finding or a cause, as the server sends it. */
export interface Mark {
  label: string;
  message: string;
  property: string;
  share: number;
  place: string;
  changed: boolean;
  location: Location | null;
  causes?: Mark[];
}

export const ORDERS = {
  "Time lost": (a: Mark, b: Mark) => b.share - a.share,
  "Kind of problem": (a: Mark, b: Mark) => a.property.localeCompare(b.property),
  "File and line": (a: Mark, b: Mark) => a.place.localeCompare(b.place, undefined, { numeric: true }),
};
export type Order = keyof typeof ORDERS;

export class FindingsTree implements vscode.TreeDataProvider<Mark> {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeTreeData = this.changed.event;
  private findings: Mark[] = [];
  private order: Order = "Time lost";

  show(findings: Mark[]): void {
    this.findings = findings;
    this.changed.fire();
  }

  sortBy(order: Order): void {
    this.order = order;
    this.changed.fire();
  }

  getChildren(parent?: Mark): Mark[] {
    return (parent ? (parent.causes ?? []) : this.findings).toSorted(ORDERS[this.order]);
  }

  getTreeItem(mark: Mark): vscode.TreeItem {
    const { Expanded, None } = vscode.TreeItemCollapsibleState;
    const item = new vscode.TreeItem(mark.label, mark.causes?.length ? Expanded : None);
    item.description = mark.changed ? `${mark.place} (source changed)` : mark.place;
    item.tooltip = mark.message;
    item.iconPath = new vscode.ThemeIcon(mark.causes ? "watch" : "flame");
    if (mark.location) {
      const { line, character } = mark.location.range.start;
      const selection = new vscode.Range(line, character, line, character);
      const target = [vscode.Uri.parse(mark.location.uri), { selection }];
      item.command = { title: "Go to the line", command: "vscode.open", arguments: target };
    }
    return item;
  }
}
