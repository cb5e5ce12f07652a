FROM python:3.13-slim-trixie
COPY --from=ghcr.io/astral-sh/uv:latest /uv /usr/local/bin/

# pg_dump, pg_restore and psql, for `assay backup` and `assay restore`. Their version, 17, is the server's in compose.yaml.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends postgresql-client \
    && rm -rf /var/lib/apt/lists/*

ENV UV_PROJECT_ENVIRONMENT=/opt/assay UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1 PATH=/opt/assay/bin:$PATH
WORKDIR /source
COPY pyproject.toml uv.lock ./
RUN uv sync --locked --no-dev --no-install-project
COPY . .
RUN uv sync --locked --no-dev --no-editable

RUN useradd --create-home --home-dir /data assay
USER assay
WORKDIR /data
ENV ASSAY_HOME=/data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["assay"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]
