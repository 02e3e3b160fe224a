# One image for all three processes. docs/deploy.md explains it, and deploy/compose.yaml.
FROM python:3.11-slim-bookworm AS build
RUN pip install --no-cache-dir uv==0.13.15
ENV UV_PROJECT_ENVIRONMENT=/opt/sayso \
    UV_COMPILE_BYTECODE=1 \
    UV_NO_CACHE=1 \
    UV_PYTHON_DOWNLOADS=never
ARG EXTRAS="--all-extras"
WORKDIR /source
# The dependencies come first, so that a change of the code does not fetch them again.
COPY pyproject.toml uv.lock ./
# hadolint ignore=SC2086
RUN uv sync --locked --no-dev --no-install-project $EXTRAS
COPY README.md LICENSE ./
COPY src src
# hadolint ignore=SC2086
RUN uv sync --locked --no-dev --no-editable $EXTRAS

FROM python:3.11-slim-bookworm
# A new volume takes its owner and mode from the folder on which it is mounted.
RUN useradd --uid 10001 --no-create-home --home-dir /tmp --shell /usr/sbin/nologin sayso \
    && install -d /sayso \
    && install -d -o 10001 -m 700 /cache /sayso/state /sayso/state/courier /sayso/state/old-keys \
        /sayso/state/keys /sayso/state/keys/server /sayso/state/keys/agent /sayso/state/keys/courier
COPY --from=build /opt/sayso /opt/sayso
ENV PATH=/opt/sayso/bin:$PATH \
    SAYSO_LISTEN=0.0.0.0:8470 \
    SAYSO_CACHE_DIR=/cache/sayso \
    HF_HOME=/cache/huggingface
USER 10001
WORKDIR /sayso
EXPOSE 8470
HEALTHCHECK --interval=30s --timeout=10s --start-period=2m \
    CMD ["python", "-I", "-c", "import http.client as h, sys; c = h.HTTPConnection('127.0.0.1', 8470); c.request('GET', '/healthz'); sys.exit(c.getresponse().status != 200)"]
ENTRYPOINT ["sayso"]
CMD ["run"]
