<!DOCTYPE qgis>
<qgis version="3.22.0">
  <renderer-v2 type="singleSymbol">
    <symbols>
      <symbol name="0" type="line" alpha="1">
        <layer class="SimpleLine" enabled="1">
          <Option type="Map">
            <Option name="line_color" type="QString" value="123,50,148,255" />
            <Option name="line_width" type="QString" value="0.5" />
            <Option name="line_style" type="QString" value="solid" />
            <Option name="capstyle" type="QString" value="flat" />
            <Option name="joinstyle" type="QString" value="round" />
          </Option>
        </layer>
        <layer class="MarkerLine" enabled="1">
          <Option type="Map">
            <Option name="placement" type="QString" value="lastvertex" />
            <Option name="rotate" type="QString" value="1" />
            <Option name="offset_along_line" type="QString" value="2.5" />
          </Option>
          <symbol name="@0@1" type="marker" alpha="1">
            <layer class="SimpleMarker" enabled="1">
              <Option type="Map">
                <Option name="name" type="QString" value="filled_arrowhead" />
                <Option name="color" type="QString" value="123,50,148,255" />
                <Option name="size" type="QString" value="4.5" />
                <Option name="outline_style" type="QString" value="no" />
              </Option>
            </layer>
          </symbol>
        </layer>
      </symbol>
    </symbols>
  </renderer-v2>
</qgis>
