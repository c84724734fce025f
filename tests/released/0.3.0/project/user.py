from renamed import fetch

ONE = fetch()
