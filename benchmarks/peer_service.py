"""A FastAPI app around scikit-learn's pipeline: `python -m benchmarks.peer_service PAST.parquet ALGORITHM --port N`."""

import sys

import pandas as pd
import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


class Rows(BaseModel):
    rows: list[dict]


def main(path, algorithm, _, port):
    past, app = pd.read_parquet(path).drop(columns="customer_id"), FastAPI()
    columns = make_column_transformer(
        (StandardScaler(), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False, dtype="float32"),
    )
    pipeline = make_pipeline(columns, KNeighborsClassifier(algorithm=algorithm)).fit(
        past.drop(columns="left"), past["left"]
    )

    @app.get("/health")
    async def health():
        return {"status": "ok"}

    @app.post("/predict")
    async def predict(body: Rows):  # on the event loop, which with one thread is its faster way
        shares = pipeline.predict_proba(pd.DataFrame(body.rows))
        return {"rows": [{"prediction": pipeline.classes_[row.argmax()], "p_yes": float(row[1])} for row in shares]}

    uvicorn.run(app, port=int(port), log_level="warning", access_log=False, timeout_keep_alive=75)


if __name__ == "__main__":
    main(*sys.argv[1:])
