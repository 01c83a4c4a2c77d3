//! The same bars in the forms that vendors, programs and spreadsheets give them.

use super::*;

pub const TEXTS: [&str; 19] = [
    BARS,
    // Newest first, with currency signs and spaces.
    "Date,Close/Last,Volume,Open,High,Low\r\n03/13/2024, $1205, 32000, $1190.25, $1215, $1180\r\n\
     03/11/2024, $1190.50, 2500000, $1210, $1230.5, $1185.5\r\n\
     03/08/2024, $1210.25, 1500, $1200.5, $1220, $1195\r\n",
    "\u{feff}\"Date\",\"Price\",\"Open\",\"High\",\"Low\",\"Vol.\",\"Change %\"
\"Mar 13, 2024\",\"1,205.00\",\"1,190.25\",\"1,215.00\",\"1,180.00\",\"32.00K\",\"1.2%\"
\"Mar 11, 2024\",\"1,190.50\",\"1,210.00\",\"1,230.50\",\"1,185.50\",\"2.50M\",\"-1.6%\"
\"Mar 08, 2024\",\"1,210.25\",\"1,200.50\",\"1,220.00\",\"1,195.00\",\"1.50K\",\"-\"",
    "sep=;\nFecha;Último;Apertura;Máximo;Mínimo;Vol.\n08.03.2024;1.210,25;1.200,5;1.220;1.195;1,5K
11.03.2024;1.190,5;1.210;1.230,5;1.185,5;2,5M\n13.03.2024;1.205;1.190,25;1.215;1.180;32.000\n;;;;;\n",
    "Price,Close,High,Low,Open,Volume\nTicker,A,A,A,A,A\nDate,,,,,
2024-03-08,1210.25,1220,1195,1200.5,1500\n2024-03-11,1190.5,1230.5,1185.5,1210,2500000
2024-03-13,1205,1215,1180,1190.25,32000",
    // Local midnights across a change of the clocks.
    "Datetime,Open,High,Low,Close,Volume,Stock Splits
2024-03-08 00:00:00-05:00,1200.5,1220,1195,1210.25,1500,0
2024-03-11 00:00:00-04:00,1210,1230.5,1185.5,1190.5,2500000,0
2024-03-13 00:00:00-04:00,1190.25,1215,1180,1205,32000,0",
    // No names; milliseconds, then microseconds.
    "1709856000000,1200.5,1220,1195,1210.25,1500,1709942399999,7
1710115200000,1210,1230.5,1185.5,1190.5,2500000,1710201599999,7
1710288000000000,1190.25,1215,1180,1205,32000,1710374399999999,7",
    "https://example.com\nUnix,Date,Symbol,Open,High,Low,Close,Volume A,Volume USD
1710288000,2024-03-13,A,1190.25,1215,1180,1205,32000,1
1710115200,2024-03-11,A,1210,1230.5,1185.5,1190.5,2500000,1
1709856000,2024-03-08,A,1200.5,1220,1195,1210.25,1500,1",
    "<DATE>\t<TIME>\t<OPEN>\t<HIGH>\t<LOW>\t<CLOSE>\t<TICKVOL>\t<VOL>
2024.03.08\t00:00:00\t1200.5\t1220\t1195\t1210.25\t1500\t0
2024.03.11\t00:00:00\t1210\t1230.5\t1185.5\t1190.5\t2500000\t0
2024.03.13\t00:00:00\t1190.25\t1215\t1180\t1205\t32000\t0",
    ",ts_code,trade_date,open,high,low,close,pre_close,vol
2,A,20240308,1200.5,1220,1195,1210.25,1,1500\n1,A,20240311,1210,1230.5,1185.5,1190.5,1,2500000
0,A,20240313,1190.25,1215,1180,1205,1,32000",
    "日期,股票代码,开盘,收盘,最高,最低,成交量\r2024/3/8,'A,1200.5,1210.25,1220,1195,1500\r\
     2024/3/11,'A,1210,1190.5,1230.5,1185.5,2.5E+06\r2024/3/13,'A,1190.25,1205,1215,1180,32000\r",
    "Date ,OPEN ,HIGH ,LOW ,PREV. CLOSE ,ltp ,close ,52W H ,VOLUME
8-Mar-24,1200.5,1220,1195,1,2,1210.25,3,\"1,500\"\n11-Mar-24,1210,1230.5,1185.5,1,2,1190.5,3,\"25,00,000\"
13-Mar-24,1190.25,1215,1180,1,2,1205,3,\"32,000\"",
    "Prices of A, daily\nExported,2024-03-14\n\nDay,Open Price,High,Low,Close (USD),Volume,Note
,USD,USD,USD,USD,shares,\n45359,1200.5,1220,1195,1210.25,1500,\"two\nlines\"\n  \n\
     45362,1210,1230.5,1185.5,1190.5,2500000,5\" tall\n45364,1190.25,1215,1180,1205,32000,
Total,,,,,2533500,\nSource: made up",
    "\"A.Open\" \"A.High\" \"A.Low\" \"A.Close\" \"A.Volume\"
\"2024-03-08\" 1200.5 1220 1195 1210.25 1500\n\"2024-03-11\" 1210 1230.5 1185.5 1190.5 2500000
\"2024-03-13\" 1190.25 1215 1180 1205 32000",
    r#"{"status": "OK", "results": [{"t": 1709856000000, "o": 1200.5, "h": 1220, "l": 1195, "c": 1210.25, "v": 1500},
{"v": 2500000, "o": 1210, "h": 1230.5, "l": 1185.5, "c": 1190.5, "t": 1710115200000},
{"t": 1710288000000, "o": 1190.25, "h": 1215, "l": 1180, "c": 1205, "v": 32000}]}"#,
    r#"{"Meta Data": {"2. Symbol": "A"}, "Time Series (Daily)": {
"2024-03-13": {"1. open": "1190.25", "2. high": "1215", "3. low": "1180", "4. close": "1205", "5. volume": "32000"},
"2024-03-11": {"1. open": "1210", "2. high": "1230.5", "3. low": "1185.5", "4. close": "1190.5", "5. volume": "2500000"},
"2024-03-08": {"1. open": "1200.5", "2. high": "1220", "3. low": "1195", "4. close": "1210.25", "5. volume": "1500"}}}"#,
    r#"{"columns": ["Open", "High", "Low", "Close", "Volume"], "index": [1709856000000, 1710115200000, 1710288000000],
"data": [[1200.5, 1220, 1195, 1210.25, 1500], [1210, 1230.5, 1185.5, 1190.5, 2500000], [1190.25, 1215, 1180, 1205, 32000]]}"#,
    r#"{"Date": {"0": "2024-03-08", "1": "2024-03-11", "2": "2024-03-13"}, "Open": {"0": 1200.5, "1": 1210, "2": 1190.25},
"High": {"0": 1220, "1": 1230.5, "2": 1215}, "Low": {"0": 1195, "1": 1185.5, "2": 1180},
"Close": {"0": 1210.25, "1": 1190.5, "2": 1205}, "Volume": {"0": 1500, "1": 2500000, "2": 32000}}"#,
    r#"{"s": "ok", "t": [1709856000, 1710115200, 1710288000], "o": [1200.5, 1210, 1190.25], "h": [1220, 1230.5, 1215],
"l": [1195, 1185.5, 1180], "c": [1210.25, 1190.5, 1205], "v": [1500, 2500000, 32000]}"#,
];
pub const FILES: [&str; 8] = [
    "lz4.feather",
    "zstd.arrow",
    "stream.arrows",
    "days.parquet",
    "zoned.parquet",
    "int96.parquet",
    "decimal.parquet",
    "notes_first.xlsx",
];

#[test]
fn every_form_gives_the_same_bars() {
    for text in TEXTS {
        assert_eq!(shown(text), BARS, "{text}");
    }
    for name in FILES {
        assert_eq!(shown(fixture(name)), BARS, "{name}");
    }
}

#[test]
fn other_encodings_are_read_when_marked_or_named() {
    let utf16 = format!("\u{feff}{BARS}");
    assert_eq!(
        shown(Vec::from_iter(
            utf16.encode_utf16().flat_map(u16::to_le_bytes)
        )),
        BARS
    );
    let gbk = encoding_rs::GBK.encode(TEXTS[10]).0;
    assert!(shown(&gbk).contains("line 1: the text is not UTF-8; name its `encoding`"));
    assert_eq!(shown_with(&gbk, "encoding: gbk"), BARS);
}

#[test]
fn symbols_may_stand_side_by_side() {
    let closes = "time,symbol,close\n2024-03-08,A,1\n2024-03-11,A,2\n2024-03-11,LOW,3\n";
    for header in [
        "Date,A,LOW",
        "Date,A_Close,LOW_Close",
        "Date,\"('Close', 'A')\",\"('Close', 'LOW')\"",
        "Price,Close,Close\nTicker,A,LOW\nDate,,",
        "Ticker,A,LOW\nPrice,Close,Close\nDate,,",
    ] {
        let text = format!("{header}\n2024-03-08,1,\n2024-03-11,2,3\n");
        assert_eq!(shown(&text), closes, "{header}");
    }
    for name in ["two_tickers.xlsx", "two_tickers.parquet"] {
        let text = shown(fixture(name));
        assert!(text.starts_with(BARS), "{name}: {text}");
        assert!(text.ends_with("2024-03-13,B,2380.5,2430,2360,2410,64000\n"));
    }
}

#[test]
fn a_bare_nan_in_json_is_missing() {
    let text = r#"{"date": "2024-03-08", "note": "\"", "close": NaN, "symbol": "NaN"}"#;
    assert_eq!(shown(text), "time,symbol,close\n2024-03-08,NaN,\n");
}

#[test]
fn each_file_of_an_archive_is_a_symbol() {
    let (b, c) = (b"date,close\n2024-03-08,1", b"date,close\n2024-03-08,2");
    let members: [(&str, &[u8]); 4] = [
        ("d/B.csv", b),
        ("__MACOSX/._B.csv", b"\0"),
        ("README.txt", b"Hello"),
        ("C.CSV", c),
    ];
    assert_eq!(
        shown(zipped(&members)),
        "time,symbol,close\n2024-03-08,B,1\n2024-03-08,C,2\n"
    );
}

#[test]
fn times_keep_their_clock() {
    let times = |text: &str, options: &str| {
        let table = shown_with(text, options);
        let times = table
            .lines()
            .skip(1)
            .map(|line| line.split(',').next().unwrap());
        format!(
            "{}|{}",
            times.collect::<Vec<_>>().join(" "),
            table.lines().next().unwrap()
        )
        .replace("|time,symbol,close", "")
    };
    let new_york = "timezone: America/New_York";
    assert_eq!(
        times(
            "time,close\n2024-03-08T14:30:00Z,1\n2024-03-11T13:30:00Z,2",
            new_york
        ),
        "2024-03-08T09:30:00-05:00 2024-03-11T09:30:00-04:00"
    );
    assert_eq!(
        times(
            "time,close\n2024-11-03 01:30,3\n2024-11-03 01:30,2\n2024-11-03 00:30,1",
            new_york
        ),
        "2024-11-03T00:30:00-04:00 2024-11-03T01:30:00-04:00 2024-11-03T01:30:00-05:00"
    );
    assert_eq!(
        times("time,close\n2024-03-08T00:00:00Z,1", new_york),
        "2024-03-08"
    );
    assert_eq!(
        times("time,close\n1709823600,1", "timezone: Asia/Tokyo"),
        "2024-03-08"
    );
    assert_eq!(
        times("time,close\n-630927000,1\n-630840600,2", "{}"),
        "1950-01-03T14:30:00+00:00 1950-01-04T14:30:00+00:00"
    );
    assert_eq!(
        times("time,close\n-86400000,1\n0,2\n1709856000000,3", "{}"),
        "1969-12-31 1970-01-01 2024-03-08"
    );
    assert_eq!(
        times("Date,Time,Close\n20240308,930,1\n20240308,1600,2", "{}"),
        "2024-03-08T09:30:00 2024-03-08T16:00:00"
    );
}

#[test]
fn a_convention_may_be_settled_far_down_the_column() {
    let mut text = String::from("time;close\n");
    for second in 0..20_000 {
        let (hour, minute, second) = (second / 3600, second / 60 % 60, second % 60);
        text += &format!("01/02/2024 {hour}:{minute:02}:{second:02};1.234\n");
    }
    let table = shown(text + "13/02/2024 00:00:00;1.234,5\n");
    assert!(table.starts_with("time,symbol,close\n2024-02-01T00:00:00,A,1234\n"));
    assert_eq!(table.lines().count(), 20_002);
}

#[test]
fn what_is_merged_or_left_out_is_counted() {
    let text = "date,close\n2024-03-08,1\n2024-03-11,null\ndate,close\n2024-03-08,1.0\nTotal,2\n";
    let mut findings = Findings::default();
    let panel = read_with(text.as_bytes(), &Options::default(), &mut findings).unwrap();
    assert_eq!(
        printed(&panel),
        "time,symbol,close\n2024-03-08,A,1\n2024-03-11,A,\n"
    );
    let notes = findings.notes.iter();
    let notes: Vec<_> = notes
        .map(|n| {
            format!(
                "{}: {}",
                n.symbols[0].0,
                n.text.replace("{n}", &n.count.to_string())
            )
        })
        .collect();
    assert_eq!(
        notes,
        [
            "A.csv from line 4: rows of totals or words are left out: 2",
            "A.csv: exact duplicate rows are merged: 1"
        ]
    );
}

/// The two are held as one column until they differ, which may be many blocks into the file.
#[test]
fn an_adjusted_close_that_equals_the_close_at_first_keeps_its_own_values() {
    let rows = 30_000;
    for first_other in [0, 1, 20_000, rows] {
        let adjusted = |row: usize| (row + usize::from(row >= first_other)) as f64;
        let line = |row| format!("{},{},{row}\n", 1_700_000_000 + 60 * row, adjusted(row));
        for lines in [Vec::from_iter(0..rows), Vec::from_iter((0..rows).rev())] {
            let text = format!(
                "time,adj close,close\n{}",
                String::from_iter(lines.into_iter().map(line))
            );
            let read = read_with(
                text.as_bytes(),
                &Options::default(),
                &mut Findings::default(),
            );
            let frame = &read.unwrap().frames[0];
            let found = frame
                .internal(crate::sources::bars::ADJUSTED_CLOSE)
                .unwrap();
            assert!(found.values.iter().copied().eq((0..rows).map(adjusted)));
            assert!(
                frame
                    .values("close")
                    .unwrap()
                    .iter()
                    .copied()
                    .eq((0..rows).map(|row| row as f64))
            );
        }
    }
}
