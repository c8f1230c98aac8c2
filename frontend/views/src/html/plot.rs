//! Plots of lines and of stacked bars, drawn as SVG.

use itertools::Itertools;
use maud::{Html, html};

use crate::plain;

const WIDTH: f64 = 520.0;
const HEIGHT: f64 = 320.0;
/// The plotting area's edges, in the order in which values grow.
const ACROSS: [f64; 2] = [88.0, WIDTH - 28.0];
const UP: [f64; 2] = [HEIGHT - 44.0, 12.0];
const MOST_TICKS: f64 = 6.0;
/// Lines differ in their marker too, for readers who cannot tell the colours apart.
const MARKERS: [&str; 5] = [
    "m-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0",
    "m-3-3h6v6h-6z",
    "m0-4l4 7h-8z",
    "m0-4l4 4l-4 4l-4-4z",
    "m0 4l4-7h-8z",
];

#[derive(Clone, Copy)]
pub enum Scale {
    /// Holds zero.
    Linear,
    /// With ticks at powers of this base. Values of zero and below are left out.
    Log(f64),
}

#[derive(Clone, Copy)]
pub struct Axis {
    pub name: &'static str,
    pub scale: Scale,
    pub show: fn(f64) -> String,
}

pub struct Line {
    pub name: String,
    pub points: Vec<(f64, f64)>,
    /// What a model expects, drawn dashed in the same colour.
    pub expected: Vec<(f64, f64)>,
}

pub struct Plot {
    pub title: String,
    pub x: Axis,
    pub y: Axis,
    pub lines: Vec<Line>,
    /// Places on the x axis to rule off, each with what happens there.
    pub marks: Vec<(f64, String)>,
}

impl Plot {
    /// Nothing, if no point can be drawn.
    pub fn render(&self) -> Html {
        let drawable = |&&(x, y): &&(f64, f64)| self.x.scale.holds(x) && self.y.scale.holds(y);
        let all =
            self.lines.iter().flat_map(|line| line.points.iter().chain(&line.expected)).filter(drawable);
        let (Some(x), Some(y)) = (
            Ruler::spanning(self.x.scale, all.clone().map(|point| point.0), ACROSS),
            Ruler::spanning(self.y.scale, all.map(|point| point.1), UP),
        ) else {
            return html! {};
        };
        let at = |point: &(f64, f64)| format!("{},{}", x.pixel(point.0), y.pixel(point.1));
        let course = |points: &[(f64, f64)]| points.iter().filter(drawable).map(at).join(" ");
        let marks = self.marks.iter().filter(|(value, _)| self.x.scale.holds(*value));
        let styles = || self.lines.iter().zip(MARKERS.iter().enumerate().cycle());
        let drawing = html! {
            @for &tick in &x.ticks {
                path.grid d={ "M" (x.pixel(tick)) " " (UP[0]) "V" (UP[1]) } {}
                (under_axis(x.pixel(tick), &(self.x.show)(tick)))
            }
            (axes(self.x.name, self.y, &y))
            @for (value, meaning) in marks {
                path.mark d={ "M" (x.pixel(*value)) " " (UP[0]) "V" (UP[1]) } { title { (plain(meaning)) } }
            }
            @for (line, (index, marker)) in styles() {
                g class={ "line line" (index) } {
                    polyline points=(course(&line.points)) {}
                    polyline.expected points=(course(&line.expected)) {}
                    @for point in line.points.iter().filter(drawable) {
                        path d={ "M" (at(point)) (marker) } {
                            title {
                                (plain(&line.name)) ": " ((self.y.show)(point.1)) " at " ((self.x.show)(point.0))
                            }
                        }
                    }
                }
            }
        };
        figure(&self.title, drawing, styles().map(|(line, (index, marker))| (&line.name, index, *marker)))
    }
}

/// Bars of stacked layers. Negative values are stacked downwards.
pub struct Bars {
    pub title: String,
    pub x: &'static str,
    pub y: Axis,
    pub labels: Vec<String>,
    /// Each layer's name, and its value in each bar.
    pub layers: Vec<(String, Vec<f64>)>,
}

impl Bars {
    pub fn render(&self) -> Html {
        let mut blocks = Vec::new();
        for bar in 0..self.labels.len() {
            let mut ends = [0.0; 2];
            for (layer, (_, values)) in self.layers.iter().enumerate() {
                let end = &mut ends[usize::from(values[bar] < 0.0)];
                blocks.push((bar, layer, *end, *end + values[bar]));
                *end += values[bar];
            }
        }
        blocks.retain(|&(.., from, to)| from != to && to.is_finite());
        let ends = blocks.iter().map(|block| block.3).chain([0.1]);
        let Some(y) = Ruler::spanning(self.y.scale, ends, UP) else { return html! {} };
        let room = (ACROSS[1] - ACROSS[0]) / self.labels.len() as f64;
        let (middle, width) = (|bar: usize| ACROSS[0] + room * (bar as f64 + 0.5), (room * 0.7).min(56.0));
        let drawing = html! {
            (axes(self.x, self.y, &y))
            @for (bar, label) in self.labels.iter().enumerate().step_by((32.0 / room).ceil().max(1.0) as usize) {
                (under_axis(middle(bar), label))
            }
            @for (bar, layer, from, to) in blocks {
                rect class={ "line layer line" (layer) } x=(middle(bar) - width / 2.0) width=(width)
                    y=(y.pixel(from.max(to))) height=((y.pixel(from) - y.pixel(to)).abs()) {
                    title { (plain(&self.layers[layer].0)) ": " ((self.y.show)(to - from)) " at " (plain(&self.labels[bar])) }
                }
            }
        };
        let keys = self.layers.iter().enumerate().map(|(index, (name, _))| (name, index, "m-5-5h10v10h-10z"));
        figure(&self.title, drawing, keys)
    }
}

/// Each key is a name, the number of its colour, and its marker.
fn figure<'a>(title: &str, drawing: Html, keys: impl Iterator<Item = (&'a String, usize, &'a str)>) -> Html {
    html! {
        figure.card.plot {
            figcaption { (plain(title)) }
            svg viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } role="img" aria-label=(plain(title)) { (drawing) }
            p.keys {
                @for (name, index, marker) in keys {
                    span.key {
                        svg class={ "line line" (index) } viewBox="-6 -6 12 12" { path d={ "M0 0" (marker) } {} }
                        (plain(name))
                    }
                }
            }
        }
    }
}

fn under_axis(pixel: f64, label: &str) -> Html {
    html! { text x=(pixel) y=(UP[0] + 18.0) text-anchor="middle" { (plain(label)) } }
}

/// The ticks of the upright axis, and the names of both.
fn axes(across: &str, up: Axis, y: &Ruler) -> Html {
    html! {
        @for &tick in &y.ticks {
            path.grid d={ "M" (ACROSS[0]) " " (y.pixel(tick)) "H" (ACROSS[1]) } {}
            text x=(ACROSS[0] - 8.0) y=(y.pixel(tick) + 4.0) text-anchor="end" { ((up.show)(tick)) }
        }
        text x=((ACROSS[0] + ACROSS[1]) / 2.0) y=(HEIGHT - 6.0) text-anchor="middle" { (across) }
        text transform={ "translate(11 " ((UP[0] + UP[1]) / 2.0) ") rotate(-90)" } text-anchor="middle" { (up.name) }
    }
}

impl Scale {
    fn holds(self, value: f64) -> bool {
        value >= 0.0 && self.position(value).is_finite()
    }

    fn position(self, value: f64) -> f64 {
        match self {
            Self::Linear => value,
            Self::Log(base) => value.log(base),
        }
    }
}

/// An axis fitted to its data.
struct Ruler {
    scale: Scale,
    positions: [f64; 2],
    pixels: [f64; 2],
    ticks: Vec<f64>,
}

impl Ruler {
    fn spanning(scale: Scale, values: impl Iterator<Item = f64>, pixels: [f64; 2]) -> Option<Self> {
        let (least, most) = values.map(|value| scale.position(value)).minmax().into_option()?;
        let (low, high, step) = match scale {
            Scale::Linear => {
                let (least, most) = (least.min(0.0), if most > 0.0 { most } else { 1.0 });
                let power = 10f64.powf(((most - least) / MOST_TICKS).log10().floor());
                let step = [1.0, 2.0, 5.0]
                    .map(|factor| factor * power)
                    .into_iter()
                    .find(|step| (most / step).ceil() - (least / step).floor() <= MOST_TICKS);
                let step = step.unwrap_or(10.0 * power);
                ((least / step).floor() * step, (most / step).ceil() * step, step)
            }
            Scale::Log(_) => {
                let (low, high) = (least.floor(), most.ceil().max(least.floor() + 1.0));
                (low, high, ((high - low) / MOST_TICKS).ceil())
            }
        };
        let positions = (0..=MOST_TICKS as u32).map(|index| low + f64::from(index) * step);
        let ticks = positions.filter(|&position| position <= high + step / 1e3).map(|position| match scale {
            Scale::Linear if position.abs() < step / 1e3 => 0.0,
            Scale::Linear => position,
            Scale::Log(base) => base.powf(position),
        });
        Some(Self { scale, positions: [low, high], pixels, ticks: ticks.collect() })
    }

    fn pixel(&self, value: f64) -> f64 {
        let ([low, high], [first, last]) = (self.positions, self.pixels);
        let pixel = first + (self.scale.position(value) - low) / (high - low) * (last - first);
        (pixel * 10.0).round() / 10.0
    }
}
