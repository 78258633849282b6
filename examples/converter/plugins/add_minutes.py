import pandas as pd


def apply(df: pd.DataFrame) -> pd.DataFrame:
    df["minutes"] = (df["ended_at"] - df["started_at"]).dt.total_seconds() / 60
    return df
