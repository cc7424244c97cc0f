"""What an analyst writes in place of `nearkin predict`: `python peer_script.py PAST NOW TARGET`."""

import sys

import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

past, now, target = pd.read_csv(sys.argv[1]), pd.read_csv(sys.argv[2]), sys.argv[3]
encoder = make_column_transformer(
    (make_pipeline(SimpleImputer(), StandardScaler()), make_column_selector(dtype_include="number")),
    (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_exclude="number")),
)
voter = KNeighborsRegressor() if past[target].nunique() > 10 else KNeighborsClassifier()
pipeline = make_pipeline(encoder, voter).fit(past.drop(columns=target), past[target])
pd.DataFrame({"prediction": pipeline.predict(now)}).to_csv(sys.stdout)
