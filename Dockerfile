FROM python:3.14-slim-trixie

# PyPI's PyTorch includes CUDA. For a far smaller image without it, build with
# --build-arg TORCH_INDEX=https://download.pytorch.org/whl/cpu
ARG TORCH_INDEX=https://pypi.org/simple
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore

WORKDIR /src
COPY requirements.txt .
RUN pip install --index-url "$TORCH_INDEX" "$(grep '^torch==' requirements.txt)"
COPY . .
RUN pip install .

RUN useradd --uid 1000 --no-create-home --home-dir /data msod && install -d -o msod -m 700 /data
USER msod
WORKDIR /data
ENV MSOD_HOME=/data/msod PYTHONUNBUFFERED=1
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["msod"]
CMD ["serve", "--host", "0.0.0.0"]
