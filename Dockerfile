# docker build -t nmt-gru . && docker run --rm -p 127.0.0.1:5000:5000 nmt-gru
FROM python:3.12 AS build
COPY . /source
RUN python -m venv /venv && /venv/bin/pip install --no-cache-dir /source

FROM python:3.12-slim
COPY --from=build /venv /venv
USER nobody
EXPOSE 5000
# To be reached by another name than localhost, add --allow-host NAME to `docker run`.
ENTRYPOINT ["/venv/bin/nmt-gru", "serve", "--host", "0.0.0.0", "--allow-host", "localhost"]
