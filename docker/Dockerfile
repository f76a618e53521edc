# Build from the top of the checkout: docker build -f docker/Dockerfile -t nsdash .
FROM python:3.12-slim AS build
WORKDIR /src
COPY pyproject.toml constraints.txt README.md ./
COPY nsdash nsdash
COPY controller controller
COPY templates templates
COPY static static
RUN python3 -m venv /opt/nsdash
# pip compiles bytecode, which the read-only container could not; without it, start-up takes seconds longer.
RUN /opt/nsdash/bin/pip install --no-cache-dir --constraint constraints.txt '.[postgres]'

FROM python:3.12-slim
COPY --from=build /opt/nsdash /opt/nsdash
RUN useradd --uid 10001 --home-dir /data --create-home nsdash
ENV PATH=/opt/nsdash/bin:$PATH NSDASH_DATA_DIR=/data PYTHONUNBUFFERED=1
USER 10001
VOLUME /data
# With a read-only root and nothing mounted at /tmp, SQLite and Python put their temporary files in this folder.
WORKDIR /data
EXPOSE 8000
HEALTHCHECK CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000, timeout=4); c.request('GET', '/healthz'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["nsdash"]
CMD ["up", "--host", "0.0.0.0"]
