find_package(SQLite3 3.35 REQUIRED GLOBAL)
find_package(PostgreSQL 14 REQUIRED GLOBAL)
berth_module(sql USES berth_core PRIVATE SQLite::SQLite3 PostgreSQL::PostgreSQL)
