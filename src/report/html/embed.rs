//! JSON that is safe inside a `script` element, with no more digits than a chart can show.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{CompactFormatter, Formatter, Serializer};

const SIGNIFICANT_DIGITS: i32 = 6;

pub fn json(value: &impl Serialize) -> String {
    let mut bytes = Vec::new();
    let mut serializer = Serializer::with_formatter(&mut bytes, Embedded);
    value
        .serialize(&mut serializer)
        .expect("plain data serialises");
    String::from_utf8(bytes).expect("JSON is UTF-8")
}

struct Embedded;

impl Formatter for Embedded {
    fn write_f64<W: ?Sized + Write>(&mut self, writer: &mut W, value: f64) -> io::Result<()> {
        let decimals =
            SIGNIFICANT_DIGITS - 1 - value.abs().log10().floor().clamp(-99.0, 99.0) as i32;
        // Large numbers keep every whole digit: they may be times.
        let scale = 10_f64.powi(decimals.max(0));
        CompactFormatter.write_f64(writer, (value * scale).round() / scale)
    }

    fn write_f32<W: ?Sized + Write>(&mut self, writer: &mut W, value: f32) -> io::Result<()> {
        self.write_f64(writer, value.into())
    }

    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        writer: &mut W,
        text: &str,
    ) -> io::Result<()> {
        match text.contains('<') {
            true => writer.write_all(text.replace('<', "\\u003c").as_bytes()),
            false => writer.write_all(text.as_bytes()),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn text_cannot_end_the_script_and_numbers_are_short() {
        let value = (
            "</script><!--",
            [0.123456789, 0.0, f64::NAN, 1709908200000001.0],
        );
        let expected = r#"["\u003c/script>\u003c!--",[0.123457,0.0,null,1709908200000001.0]]"#;
        assert_eq!(super::json(&value), expected);
    }
}
