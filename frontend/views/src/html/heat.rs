//! A grid of shaded cells, for the rank map and the communication matrix.

use maud::{Html, html};

use super::widgets::readout;

pub struct Cell {
    /// From 0 to 1; none where there is nothing.
    pub shade: Option<f64>,
    /// Lines to print in the cell, where the grid has room.
    pub label: Vec<String>,
    pub description: String,
    pub marked: bool,
}

pub struct Heat {
    pub name: String,
    pub columns: usize,
    pub cells: Vec<Cell>,
    /// What the lightest and the darkest shade stand for.
    pub scale: [String; 2],
    /// For a matrix: the names of the rows, which are also those of the columns.
    pub axis: Vec<String>,
}

impl Heat {
    pub fn render(&self) -> Html {
        let names = html! { @for name in &self.axis { span { (name) } } };
        html! {
            figure.heat.matrix[!self.axis.is_empty()] style={ "--columns:" (self.columns) } {
                .frame {
                    @if !self.axis.is_empty() { .across { (names) } .down { (names) } }
                    .cells tabindex="0" role="application" aria-label=(self.name)
                        data-columns=(self.columns) {
                        @for cell in &self.cells {
                            i.empty[cell.shade.is_none()].dense[cell.shade > Some(0.55)].marked[cell.marked]
                                style=[cell.shade.map(|shade| format!("--shade:{:.0}%", shade * 100.0))]
                                title=(cell.description) { @for line in &cell.label { span { (line) } } }
                        }
                    }
                }
                p.scale { (self.scale[0]) i {} (self.scale[1]) }
                (readout("Point at a cell, or move with the arrow keys."))
            }
        }
    }
}
