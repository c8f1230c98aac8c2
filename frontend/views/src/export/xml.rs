//! Writing XML in which every value stays text.

use std::fmt::Display;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesEnd, BytesStart, BytesText, Event};

use super::IN_MEMORY;
use crate::plain;

pub struct Xml {
    writer: Writer<Vec<u8>>,
    open: Vec<&'static str>,
}

impl Xml {
    pub fn new() -> Self {
        let mut xml = Self { writer: Writer::new_with_indent(Vec::new(), ' ', 0), open: Vec::new() };
        xml.write(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)));
        xml
    }

    pub fn open(&mut self, name: &'static str, attributes: &[(&str, &dyn Display)]) -> &mut Self {
        self.open.push(name);
        self.write(Event::Start(tag(name, attributes)))
    }

    pub fn close(&mut self) -> &mut Self {
        let name = self.open.pop().expect("an element is open");
        self.write(Event::End(BytesEnd::new(name)))
    }

    pub fn empty(&mut self, name: &'static str, attributes: &[(&str, &dyn Display)]) -> &mut Self {
        self.write(Event::Empty(tag(name, attributes)))
    }

    /// An element that holds only this text.
    pub fn text(&mut self, name: &'static str, text: impl Display) -> &mut Self {
        self.open(name, &[]).write(Event::Text(BytesText::new(&plain(&text.to_string())))).close()
    }

    /// Closes what is still open.
    pub fn finish(mut self) -> Vec<u8> {
        while !self.open.is_empty() {
            self.close();
        }
        let mut bytes = self.writer.into_inner();
        bytes.push(b'\n');
        bytes
    }

    fn write(&mut self, event: Event) -> &mut Self {
        self.writer.write_event(event).expect(IN_MEMORY);
        self
    }
}

fn tag(name: &'static str, attributes: &[(&str, &dyn Display)]) -> BytesStart<'static> {
    let mut tag = BytesStart::new(name);
    for &(key, value) in attributes {
        tag.push_attribute((key, &*plain(&value.to_string())));
    }
    tag
}
