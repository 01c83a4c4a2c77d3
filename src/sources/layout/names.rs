//! The names that columns go by.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    Time,
    Symbol,
    Open,
    High,
    Low,
    Close,
    Volume,
    AdjustedClose,
    AdjustedVolume,
    SplitFactor,
}

/// Each meaning's names as [`key`] leaves them, the preferred first.
const NAMES: [(Meaning, &str); 10] = [
    (
        Meaning::Time,
        "timestamp unix unixtimestamp unixtime epoch opentime datetime starttime timeopen \
         gmttime localtime tradetime tsevent windowstart time ts t date tradedate tradingdate \
         tradingday dtyyyymmdd observationdate asofdate pricedate datadate date1 traddt \
         dlycaldt mthcaldt caldt dt day week month yyyymm period datum fecha data tarih tanggal дата 日期 交易日期 时间 日付 날짜 일자 year",
    ),
    (
        Meaning::Symbol,
        "symbol permno ticker tscode tickersymbol tckrsymb stockcode sym tic code sccode scripcode \
         instrument pair 股票代码 证券代码 代码 asset stock security lpermno gvkey secid name",
    ),
    (
        Meaning::Open,
        "open opening pxopen apertura abertura eröffnung eröffnungskurs erster ouverture ouv \
         otwarcie açılış откр открытие 开盘 开盘价 今开 開盤價 始値 시가 opnpric openprc dlyopen \
         prcod",
    ),
    (
        Meaning::High,
        "high highest max pxhigh máximo maximo máxima massimo hoch tageshoch haut plushaut \
         najwyzszy yüksek макс максимум 最高 最高价 最高價 高値 고가 hghpric dlyhigh askhi \
         prchd prchm",
    ),
    (
        Meaning::Low,
        "low lowest min pxlow mínimo minimo mínima tief tagestief bas plusbas najnizszy düşük \
         мин минимум 最低 最低价 最低價 安値 저가 lwpric dlylow bidlo prcld prclm",
    ),
    (
        Meaning::Close,
        "close closing closelast pxlast cierre fechamento schluss schlusskurs clôture cloture \
         chiusura zamkniecie kapanış закрытие 收盘 收盘价 收盤價 終値 종가 clspric prc \
         dlyprc mthprc dlyclose prccd prccm last ltp último ultimo \
         zuletzt dernier şimdi settle settlement price precio preço kurs cours цена nav value",
    ),
    (
        Meaning::Volume,
        "volume tickvol tickvolume vol pxvolume totalvolume totaltradedquantity sharestraded \
         volumen volumi wolumen hacim объём объем 成交量 成交股數 出来高 거래량 ttltrdqnty tottrdqty \
         ttltradgvol noofshares noofshrs dlyvol mthvol cshtrd cshtrm",
    ),
    (
        Meaning::AdjustedClose,
        "adjclose adjustedclose closeadj closeadjusted adjusted cierreajustado 調整後終値",
    ),
    (
        Meaning::AdjustedVolume,
        "adjvolume adjustedvolume volumeadj volumeadjusted adjvol",
    ),
    (
        Meaning::SplitFactor,
        "cfacpr dlycumfacpr mthcumfacpr ajexdi ajexm",
    ),
];
/// Columns that name a company, a class or a fiscal period, and measure nothing.
const IDENTIFIERS: &str = "id permno permco lpermno lpermco gvkey iid liid cusip ncusip cik isin \
    sedol figi secid sccode scripcode fininstrmid sic sich siccd hsiccd naics exchg exchcd shrcd \
    fyear fyearq fqtr fyr conm comnam founded";
/// Words in the name of a date that describes a company, as `Date added` does, and dates no row.
const MILESTONES: &str = "added founded ipo listed listing listdate inception incorporat";
const TIMES_OF_DAY: [&str; 8] = [
    "time",
    "timestamp",
    "hour",
    "hora",
    "heure",
    "zeit",
    "uhrzeit",
    "时间",
];
/// These are tickers too, so they count only when the four prices are all there.
const LETTERS: [(Meaning, &str); 5] = [
    (Meaning::Open, "o"),
    (Meaning::High, "h"),
    (Meaning::Low, "l"),
    (Meaning::Close, "c"),
    (Meaning::Volume, "v"),
];
const LOOSE: usize = 100;

/// A name without its case, spaces and punctuation.
pub fn key(name: &str) -> String {
    let kept = |letter: &char| letter.is_alphanumeric() || *letter == '%';
    name.chars()
        .filter(kept)
        .flat_map(char::to_lowercase)
        .collect()
}

/// What a name means, and its rank among the names for that: lower is better.
pub fn meaning(name: &str) -> Option<(Meaning, usize)> {
    let listed = |key: &str| {
        NAMES.iter().find_map(|(meaning, names)| {
            Some((*meaning, names.split(' ').position(|name| name == key)?))
        })
    };
    listed(&key(name)).or_else(|| {
        // `1. open`, `Close (USD)`, `Close Price`, `Volume BTC`.
        let bare = key(name.split(['(', '[', '（']).next()?);
        let bare = bare.trim_start_matches(|letter: char| letter.is_ascii_digit());
        let priced = bare.strip_suffix("price").or(bare.strip_prefix("price"));
        let loose = listed(bare).or_else(|| listed(priced?).filter(|m| m.0.is_price()));
        let unit = bare
            .strip_prefix("volume")
            .filter(|unit| !unit.ends_with("ma"));
        let loose = loose.or(unit.map(|_| (Meaning::Volume, LOOSE)));
        loose.map(|(meaning, rank)| (meaning, rank + LOOSE))
    })
}

pub fn meanings(names: &[String]) -> Vec<Option<(Meaning, usize)>> {
    let has = |letter: &str| names.iter().any(|name| name.eq_ignore_ascii_case(letter));
    let lettered = LETTERS[..4].iter().all(|letter| has(letter.1));
    let of = |name: &String| {
        let letter = LETTERS
            .iter()
            .find(|letter| name.eq_ignore_ascii_case(letter.1));
        meaning(name).or(letter.filter(|_| lettered).map(|letter| (letter.0, LOOSE)))
    };
    names.iter().map(of).collect()
}

pub fn is_identifier(name: &str) -> bool {
    let key = key(name);
    IDENTIFIERS.split(' ').any(|identifier| identifier == key)
}

/// The column with the best name for symbols.
pub fn best_for_symbols(names: &[String]) -> Option<usize> {
    let ranks = meanings(names).into_iter().enumerate();
    let ranks = ranks.filter_map(|(column, found)| match found? {
        (Meaning::Symbol, rank) => Some((rank, column)),
        _ => None,
    });
    Some(ranks.min()?.1)
}

pub fn is_milestone(name: &str) -> bool {
    let key = key(name);
    MILESTONES.split(' ').any(|word| key.contains(word))
}

pub fn may_be_date(name: &str) -> bool {
    let key = key(name);
    key.contains("date") || key.ends_with("dt") || key == "rdq"
}

pub fn may_be_volume(name: &str) -> bool {
    let key = key(name);
    let has = |words: &[&str]| words.iter().any(|word| key.contains(word));
    has(&["vol", "qty", "qnty", "quantity", "shares", "shrs"])
        && !has(&["volat", "impl", "out", "%"])
}

pub fn may_be_time_of_day(name: &str) -> bool {
    TIMES_OF_DAY.contains(&key(name).as_str())
}

/// The symbol and the meaning in `AAPL.Close`, `Adj Close_AAPL` or `('Close', 'AAPL')`.
pub fn symbol_and_meaning(name: &str) -> Option<(String, Meaning)> {
    let bare = |part: &str| {
        part.trim_matches([' ', '(', ')', '[', ']', '\'', '"'])
            .to_owned()
    };
    let cuts = name.match_indices(['.', '_', ' ', ',', ':']).take(8);
    let halves = cuts.map(|(at, _)| (bare(&name[..at]), bare(&name[at + 1..])));
    let either_way = halves.flat_map(|(a, b)| [(a.clone(), b.clone()), (b, a)]);
    let readings = either_way.filter_map(|(symbol, field)| {
        let (meaning, rank) = meaning(&field)?;
        let is_field = meaning.is_price() || meaning == Meaning::Volume;
        // In `('Close', 'LOW')` the ticker is the one in capitals.
        let order = (symbol.contains(char::is_lowercase), symbol.len());
        (is_field && rank < LOOSE && !symbol.is_empty()).then_some((order, symbol, meaning))
    });
    let best = readings.min_by_key(|reading| reading.0);
    best.map(|(_, symbol, meaning)| (symbol, meaning))
}

impl Meaning {
    pub fn is_price(self) -> bool {
        use Meaning::*;
        matches!(self, Open | High | Low | Close | AdjustedClose)
    }
}
