//! Observations along one of a thread's clocks. Each stands for the time that is nearest to it.

use rankscope_data::{Nanos, Span};

pub struct Axis<T> {
    marks: Vec<(Nanos, T)>,
}

impl<T> Default for Axis<T> {
    fn default() -> Self {
        Self { marks: Vec::new() }
    }
}

impl<T> Axis<T> {
    pub fn mark(&mut self, position: Nanos, seen: T) {
        self.marks.push((position.max(self.marks.last().map_or(0, |last| last.0)), seen));
    }

    /// Adds marks among those that are there.
    pub fn insert(&mut self, marks: impl Iterator<Item = (Nanos, T)>) {
        self.marks.extend(marks);
        self.marks.sort_by_key(|mark| mark.0);
    }

    /// Where the mark at `index` hands over to the next.
    fn border(&self, index: usize) -> Nanos {
        self.marks.get(index + 1).map_or(Nanos::MAX, |next| next.0.midpoint(self.marks[index].0))
    }

    fn nearest_index(&self, position: Nanos) -> usize {
        let before = self.marks.partition_point(|mark| mark.0 <= position).saturating_sub(1);
        before + usize::from(self.border(before) <= position)
    }

    pub fn nearest(&self, position: Nanos) -> Option<&T> {
        self.marks.get(self.nearest_index(position)).map(|mark| &mark.1)
    }

    /// Divides a stretch of the axis among the marks, if there are any.
    pub fn divide(&self, stretch: Span) -> impl Iterator<Item = (Span, &T)> {
        let mut start = stretch.start;
        (self.nearest_index(start)..self.marks.len()).map_while(move |index| {
            let part =
                (start < stretch.end).then(|| Span::new(start, self.border(index).min(stretch.end)))?;
            start = part.end;
            Some((part, &self.marks[index].1))
        })
    }

    /// Forgets all but the last mark, which may still be the nearest to what comes.
    pub fn trim(&mut self) {
        self.marks.drain(..self.marks.len().saturating_sub(1));
    }
}
