//! Made-up rows in the layouts of CRSP, Compustat, Ken French, Shiller, the NSE and the BSE.

use super::{gives, read};

const CRSP: &str = "PERMNO,date,TICKER,COMNAM,CUSIP,BIDLO,ASKHI,PRC,VOL,RET,CFACPR
80001,20210104,OLD,3M,12345610,39,41,40,500,C,2
80001,20210105,OLD,FIRST CO,12345610,-41,-43,-42,-99,0.05,2
80001,20210106,NEW,FIRST CO,1234AB10,20,22,21,800,-66.0,1
80002,20210106,,SECOND CO,6543CD10,7,9,8,10,B,1
";

#[test]
fn crsp_prices_are_unsigned_and_adjusted_for_splits() {
    let bars = |row: &str| {
        format!(
            "time,symbol,high,low,close,volume\n2021-01-04,80001,41,39,40,500\n2021-01-05,80001,43,41,42,\n{row}\n2021-01-06,80002,9,7,8,10\n"
        )
    };
    assert_eq!(
        read("kind: fetch, adjust: false", CRSP).stdout,
        bars("2021-01-06,80001,22,20,21,800")
    );
    gives(
        read("kind: fetch", CRSP),
        &bars("2021-01-06,80001,44,40,42,400"),
        "",
    );
}

#[test]
fn crsp_codes_are_missing_and_elsewhere_are_not() {
    let table = "time,symbol,PRC,RET\n2021-01-04,80001,40,\n2021-01-05,80001,42,0.05\n2021-01-06,80001,21,\n2021-01-06,80002,8,\n";
    gives(read("kind: table, keep: [PRC, RET]", CRSP), table, "");

    let other = "date,price,ret\n2021-01-04,-37.5,-66\n2021-01-05,10,C\n2021-01-06,11,-1\n";
    let refused = read("kind: table", other).stderr;
    assert!(
        refused.contains("`C` is not a number") && refused.contains("`missing`"),
        "{refused}"
    );
    let table =
        "time,symbol,price,ret\n2021-01-04,A,-37.5,-66\n2021-01-05,A,10,\n2021-01-06,A,11,\n";
    gives(read("kind: table, missing: [C, -1]", other), table, "");
}

#[test]
fn compustat_keeps_only_its_figures() {
    let file = "gvkey,datadate,fyearq,fqtr,indfmt,datafmt,tic,cusip,conm,rdq,atq,niq
001234,20200331,2020,1,INDL,STD,AAA,000111222,3M,20200428,50.5,-999
001234,20200331,2020,1,FS,STD,AAA,000111222,3M,20200428,49,.
001234,20200630,2020,2,INDL,STD,AAA,000111222,3M,,51,.A
005678,20200331,2020,1,INDL,STD,BBB,00011X333,B CORP,20200505,7,1
005678,20200630,2020,2,INDL,STD,BBB,00011X333,B CORP,20200805,8,2
005678,20200930,2020,3,INDL,STD,BBB,00011X333,B CORP,20201105,9,3
";
    let first = "time,symbol,atq,niq\n2020-03-31,AAA,50.5,-999\n";
    let left_out = "identifiers are left out: `gvkey`, `fyearq`, `fqtr`, `cusip`, `conm`, `rdq`";
    gives(
        read("kind: table, symbols: AAA", file),
        &format!("{first}2020-06-30,AAA,51,\n"),
        left_out,
    );
    let published = read(
        "kind: table, symbols: AAA, known_at: rdq, keep: [atq, niq]",
        file,
    );
    gives(
        published,
        first,
        "(A.csv from line 4): rows with no `known_at` date are left out: 1",
    );
    let other_format = read("kind: table, symbols: AAA.FS, keep: atq", file).stdout;
    assert_eq!(other_format, "time,symbol,atq\n2020-03-31,AAA.FS,49\n");
}

#[test]
fn a_column_whose_text_starts_late_is_a_category() {
    let row = |row: usize| {
        format!(
            "{},1,{}\n",
            crate::fixtures::date(row),
            if row == 250 { "NP" } else { "" }
        )
    };
    let shown = read(
        "kind: table",
        format!("date,x,flag\n{}", String::from_iter((0..300).map(row))),
    );
    assert!(
        shown.stdout.starts_with("time,symbol,x,flag\n") && shown.stdout.contains(",1,NP\n"),
        "{}",
        shown.stderr
    );
}

#[test]
fn only_the_first_of_several_tables_is_read() {
    let note = "Made up, for a test.\r\nMissing data are indicated by -99.99 or -999.\r\n\r\n  Returns -- Monthly\r\n";
    let first = ",Mkt-RF,RF\r\n201911,   1.50,  -99.99\r\n201912,  -2.25,   -999\r\n202001,   0.75,   0.10\r\n";
    let table =
        "time,symbol,Mkt-RF,RF\n2019-11-01,A,1.5,\n2019-12-01,A,-2.25,\n2020-01-01,A,0.75,0.1\n";
    for second in [
        "\r\n Annual Factors: January-December \r\n,Mkt-RF,RF\r\n  2018,  9.00,  2.00\r\n\r\nA closing note\r\n",
        "\r\n  Equal Weighted -- Monthly\r\n,Mkt-RF,RF\r\n201911,  7.00,  7.00\r\n201912,  7.00,  7.00\r\n",
        "\r\n,Mkt-RF,RF\r\n2018,  9.00,  2.00\r\n",
        "\r\n,Firms,Size\r\n202002,  9,  2\r\n",
        "\r\nStatistic,Value\r\nSharpe,0.4\r\n",
    ] {
        let shown = read("kind: table", format!("{note}{first}{second}"));
        assert!(
            !shown.stderr.contains("taken as missing"),
            "{}",
            shown.stderr
        );
        gives(
            shown,
            table,
            "(A.csv from line 10): a second table is left out",
        );
    }
    gives(read("kind: table", first), table, "are taken as missing: 2");
    let literal = read("kind: table, missing: []", first).stdout;
    assert!(literal.contains("2019-12-01,A,-2.25,-999\n"), "{literal}");
}

#[test]
fn a_table_goes_on_after_its_header_is_repeated() {
    let file = "Page one\ndate,close\n2024-03-07,1\n\nPage two\ndate,close\n2024-03-08,1.1\n";
    gives(
        read("kind: fetch", file),
        "time,symbol,close\n2024-03-07,A,1\n2024-03-08,A,1.1\n",
        "rows of totals or words",
    );
    let noted = "date,close,note,by\n2024-03-07,1,,\n,,market closed,storm\n2024-03-08,1.1,,\n";
    assert_eq!(
        read("kind: fetch", noted).stdout,
        read("kind: fetch", file).stdout
    );
    let said = read("kind: fetch", format!("{file}2024-03-11,oops\nTotal,2\n")).stderr;
    assert!(said.contains("`oops` is not a number"), "{said}");
    let said = read("kind: fetch", format!("{file}2024-13-45,2\n")).stderr;
    assert!(
        said.contains("line 8") && said.contains("is not a date"),
        "{said}"
    );
}

#[test]
fn shillers_october_is_the_tenth_month() {
    let file = "Market data,,,,\n,,,Real,Total\n,Comp.,Date,,Return\nDate,P,Fraction,Price,Price
1901.09,7,1901.71,70,700\n1901.1,8,1901.79,80,800\n1901.11,9,1901.88,90,900\n";
    let table =
        "time,symbol,P,Real Price\n1901-09-01,A,7,70\n1901-10-01,A,8,80\n1901-11-01,A,9,90\n";
    for format in ["", ", date_format: '%Y.%m'"] {
        let shown = read(&format!("kind: table, keep: [P, Real Price]{format}"), file);
        assert_eq!(shown.stdout, table, "{}", shown.stderr);
    }
    let unasked = read("kind: table", file);
    assert!(
        unasked
            .stdout
            .starts_with("time,symbol,P,Fraction\n1901-09-01,")
    );
    assert!(
        unasked
            .stderr
            .contains("share a name are left out: `Real Price`, `Total Return Price`")
    );
    let quarters = read("kind: table", "Date,P\n1901.1,7\n1901.2,8\n1901.3,9\n").stderr;
    assert!(quarters.contains("`1901.1` is not a date"), "{quarters}");
}

#[test]
fn indian_exchanges_give_whole_bars() {
    let bar = "time,symbol,open,high,low,close,volume\n2024-01-03,A,10,12,9,11,500\n";
    for file in [
        "SYMBOL, SERIES, DATE1, PREV_CLOSE, OPEN_PRICE, HIGH_PRICE, LOW_PRICE, LAST_PRICE, CLOSE_PRICE, TTL_TRD_QNTY, DELIV_QTY\nA, EQ, 03-Jan-2024, 1, 10, 12, 9, 2, 11, 500, -",
        "SYMBOL,SERIES,OPEN,HIGH,LOW,CLOSE,LAST,TOTTRDQTY,TIMESTAMP,ISIN,\nA,BE,10,12,9,11,2,500,03-JAN-2024,INE1,",
        "TradDt,BizDt,FinInstrmId,TckrSymb,SctySrs,OpnPric,HghPric,LwPric,ClsPric,LastPric,TtlTradgVol\n2024-01-03,2024-01-03,7,A,EQ,10,12,9,11,2,500",
        "Date,Open Price,High Price,Low Price,Close Price,WAP,No.of Shares,No. of Trades\n3-January-2024,10,12,9,11,2,500,3",
        "SC_CODE,SC_NAME,OPEN,HIGH,LOW,CLOSE,LAST,NO_OF_SHRS,TRADING_DATE\nA,A LTD,10,12,9,11,2,500,03-Jan-24",
    ] {
        gives(read("kind: fetch", file), bar, "");
    }
    let series = "SYMBOL,SERIES,DATE1,CLOSE\nB,EQ,03-Jan-2024,20\nB,N2,03-Jan-2024,900\n";
    gives(
        read("kind: fetch", series),
        "time,symbol,close\n2024-01-03,B,20\n2024-01-03,B.N2,900\n",
        "symbols of their own",
    );
}

#[test]
fn a_likely_volume_is_reported_with_advice_that_works() {
    let file = "Date,Close,Volatility,Traded Qty\n2024-01-03,11,0.2,500\n";
    let advice = "columns: {volume: \"Traded Qty\"}";
    gives(
        read("kind: fetch", file),
        "time,symbol,close\n2024-01-03,A,11\n",
        advice,
    );
    gives(
        read(&format!("kind: fetch, {advice}"), file),
        "time,symbol,close,volume\n2024-01-03,A,11,500\n",
        "",
    );
}

#[test]
fn an_adjusted_volume_keeps_the_value_traded() {
    let quoted = "time,symbol,close,volume\n2024-01-02,A,400,10\n2024-01-03,A,400,10\n";
    for file in [
        "date,close,volume,adj_close,adj_volume\n2024-01-02,400,10,100,40\n2024-01-03,100,40,100,40\n",
        "date,close,adjClose,adjVolume\n2024-01-02,400,100,40\n2024-01-03,100,100,40\n",
    ] {
        gives(read("kind: fetch", file), quoted, "");
    }
    let only_adjusted = "date,volume,adj_close,adj_volume\n2024-01-02,10,100,40\n";
    gives(
        read("kind: fetch", only_adjusted),
        "time,symbol,close,volume\n2024-01-02,A,100,40\n",
        "",
    );
}

#[test]
fn symbols_that_look_alike_are_reported() {
    for other in ["aa", "AA.", "ＡＡ"] {
        let said = read(
            "kind: fetch",
            format!("symbol,date,close\nAA,2024-01-02,1\n{other},2024-01-03,1\n"),
        )
        .stderr;
        assert!(said.contains(&format!("`AA` and `{other}`")), "{said}");
    }
}

#[test]
fn frenchs_files_load_with_commas_or_lined_up() {
    let note = "This file was made up using the 202401 database.  It\r
contains a factor, from the month before, of firms in\r
the high portfolio less those in the low one.\r\n\r
Missing data are indicated by -99.99 or -999.\r\n\r\n";
    let rows = |times: std::ops::Range<usize>| {
        String::from_iter(times.map(|time| format!("{time:>6},   -1.{:02}\r\n", time % 100)))
    };
    let annual = format!(
        "\r\nAnnual Factors:\r\nJanuary-December\r\n\r\n,Mom\r\n{}",
        rows(2001..2006)
    );
    for (first, count, rest) in [(202001, 12, &*annual), (20200101, 25, "")] {
        let body = format!(",Mom   \r\n{}{rest}", rows(first..first + count));
        for body in [body.replace(',', " "), body] {
            let shown = read(
                "kind: table",
                format!("{note}{body}\r\nCopyright 2024 An Author\r\n"),
            );
            assert!(
                shown
                    .stdout
                    .starts_with("time,symbol,Mom\n2020-01-01,A,-1.01\n"),
                "{}",
                shown.stderr
            );
            assert_eq!(shown.stdout.lines().count(), 1 + count);
        }
    }
}
