FROM python:3.11-slim

# LightGBM needs OpenMP.
RUN apt-get update && apt-get install --yes --no-install-recommends libgomp1 && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml README.md /src/
COPY dbsample /src/dbsample
RUN pip install --no-cache-dir '/src[postgres]' && rm -rf /src

RUN useradd --create-home dbsample
USER dbsample
ENV NUMBA_CACHE_DIR=/home/dbsample/.cache/numba

ENTRYPOINT ["dbsample"]
CMD ["--help"]
