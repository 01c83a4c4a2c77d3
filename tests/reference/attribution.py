"""Write attribution.json: generated factor returns, a fund, and statsmodels' regressions of it.

The factors are laid out as in Ken French's files: in percent, under unnamed dates. The fund also
trades on days that the factors skip.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import statsmodels.api as sm

FACTORS = ["Mkt-RF", "SMB", "HML"]


def grown(returns: Any, by: Any) -> Any:
    return (1 + returns).groupby(by).prod() - 1


def regression(fund: pd.Series, factors: pd.DataFrame) -> dict[str, Any]:
    excess = (fund - factors["RF"]).dropna()
    lags = int(4 * (len(excess) / 100) ** (2 / 9))
    model = sm.OLS(excess, sm.add_constant(factors.loc[excess.index, FACTORS]))
    fit = model.fit(cov_type="HAC", cov_kwds={"maxlags": lags}, use_t=True)
    columns = {"coefficient": fit.params, "error": fit.bse, "t": fit.tvalues, "p": fit.pvalues}
    table = {name: list(values) for name, values in columns.items()}
    return {"regression": table, "r2": fit.rsquared}


def main() -> None:
    rng = np.random.default_rng(17)
    days = pd.bdate_range("2019-01-01", "2020-12-31")
    draws = rng.normal([0.03, 0, 0, 0.008], [1, 0.5, 0.5, 0.001], (len(days), 4))
    percent = pd.DataFrame(draws, days, [*FACTORS, "RF"]).round(3)
    noise = np.convolve(rng.standard_t(5, len(days)), [0.2, 0.1], "same")
    earned = (percent @ [0.9, 0.4, -0.3, 1] + noise + 0.02) / 100
    # It starts and ends within a month.
    close = (100 * (1 + earned).cumprod()).round(4).loc["2019-01-15":"2020-12-10"]
    daily = percent[np.arange(len(days)) % 50 != 7]
    monthly = (100 * grown(daily / 100, daily.index.to_period("M"))).round(3)

    by_day = close[close.index.isin(daily.index)].pct_change()
    by_month = close.groupby(close.index.to_period("M")).last().pct_change().iloc[:-1]
    note = "This file was made from generated returns.\n\n"
    reference = {
        "fund": close.rename("close").rename_axis("date").to_csv(lineterminator="\n"),
        "daily": {
            "file": note + daily.to_csv(date_format="%Y%m%d", lineterminator="\n"),
            **regression(by_day, daily / 100),
        },
        "monthly": {
            "file": note + monthly.set_axis(monthly.index.strftime("%Y%m")).to_csv(),
            **regression(by_month, monthly / 100),
        },
    }
    Path(__file__).with_suffix(".json").write_text(json.dumps(reference) + "\n")


if __name__ == "__main__":
    main()
