# What .ci/run cannot reach: real SQL Server, Oracle and Db2 servers, and real Windows.
name: Platforms

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  contract:
    name: Contract on ${{ matrix.database }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        database: [sqlserver, oracle, db2]
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
          cache: pip
      - name: Install the ODBC driver manager
        run: sudo apt-get update -qq && sudo apt-get install -y -qq unixodbc
      - name: Install Microsoft's ODBC driver
        if: matrix.database == 'sqlserver'
        run: |
          curl --fail --silent --show-error --location --output "$RUNNER_TEMP/repository.deb" \
            https://packages.microsoft.com/config/ubuntu/24.04/packages-microsoft-prod.deb
          sudo dpkg --install --force-confnew "$RUNNER_TEMP/repository.deb"
          sudo apt-get update -qq
          sudo ACCEPT_EULA=Y apt-get install -y -qq msodbcsql18
      - run: pip install --editable '.[dev,db2]'
      - name: Start the server
        run: .ci/start-database ${{ matrix.database }} >> "$GITHUB_ENV"
      - run: pytest -m real_server coil_assets_tests/databases
      - name: Show the server's log
        if: failure()
        run: docker logs --tail 200 coil-sync-${{ matrix.database }}

  windows:
    runs-on: windows-2025
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - name: Keep the line endings of test files
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
          cache: pip
      - run: pip install --editable '.[dev]'
      - name: Install Microsoft's ODBC Driver 18 for SQL Server
        run: choco install --yes --no-progress sqlserver-odbcdriver
      - name: Start the runner's PostgreSQL
        run: |
          "$PGBIN/initdb" --pgdata "$RUNNER_TEMP/postgresql" --username postgres --auth trust \
            --encoding UTF8 --no-locale
          "$PGBIN/pg_ctl" start --wait --pgdata "$RUNNER_TEMP/postgresql" \
            --log "$RUNNER_TEMP/postgresql.log" --options '-p 15432 -h 127.0.0.1'
      # Without CI, a test that would start its own server is skipped.
      - run: env -u CI python -m pytest @.ci/windows-tests.txt
        env:
          COIL_SYNC_TEST_POSTGRESQL: Host=127.0.0.1;Port=15432;Database=postgres;Username=postgres
