# The service, with its bank on the volume /data. See docs/deployment.md.
FROM debian:bookworm-slim AS base
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates python3 tini \
    && rm -rf /var/lib/apt/lists/*

FROM base AS build
RUN apt-get update \
    && apt-get install --yes --no-install-recommends gcc libc6-dev python3-dev python3-venv
COPY . /source
ARG EXTRAS=serve
RUN python3 -m venv /opt/speakerid \
    && /opt/speakerid/bin/pip install --no-cache-dir "/source[$EXTRAS]"

FROM base
COPY --from=build /opt/speakerid /opt/speakerid
RUN useradd --uid 10001 --home-dir /data speakerid \
    && install --directory --owner speakerid --group speakerid --mode 700 /data
ENV PATH=/opt/speakerid/bin:$PATH
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=60s --timeout=10s \
    CMD ["python3", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/health'); exit(c.getresponse().status != 200)"]
# The service ends by raising SIGTERM again, which the kernel ignores in a container's first process.
ENTRYPOINT ["tini", "--", "speakerid", "serve", "/data/voices.db", "--host", "0.0.0.0"]
